-- One round trip of dobara's store: drop lapsed leases, renew or commit if asked, and report.
-- KEYS: the record; for each kind of seat, its leases by expiry; for each line, its order.
-- ARGV: the request as JSON; the new record, or nothing.
--
-- TURN is the store's own line. A writer whose commit is refused joins it, and while anyone is in it
-- only the first may write, so contention is served in order and no one loses for ever.
local SLOT, PROBE, SLOT_LINE, CALL_LINE, TURN = 1, 2, 3, 4, 5
local ask, record, call = cjson.decode(ARGV[1]), KEYS[1], redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local in_use, freed, next_lapse = {}, {}, now + ask.lease_ms

local function leases(seat) return KEYS[1 + seat] end
local function order(seat) return seat >= SLOT_LINE and KEYS[4 + seat] end
local function mine(n) return ask.me .. '.' .. n end
local function holds(seat, n) return in_use[seat] and call('ZSCORE', leases(seat), mine(n)) end
local function place_in(line) return in_use[line] and call('ZRANK', order(line), mine(1)) end

local function lease(seat, member)
  local length = seat == TURN and ask.turn_ms or ask.lease_ms
  call('ZADD', leases(seat), now + length, member)
  local life = call('PTTL', leases(seat))
  if life < length then
    life = 2 * length
    call('PEXPIRE', leases(seat), life)
  end
  if order(seat) then
    -- A place without a lease would never lapse.
    if not in_use[seat] then call('DEL', order(seat)) end
    local last = call('ZRANGE', order(seat), -1, -1, 'WITHSCORES')[2] or 0
    call('ZADD', order(seat), 'NX', last + 1, member)
    call('PEXPIRE', order(seat), life)
  end
  in_use[seat] = true
end

local function release(seat, member)
  if in_use[seat] and call('ZREM', leases(seat), member) > 0 then
    if order(seat) then call('ZREM', order(seat), member) end
    freed[seat] = true
  end
end

-- How many seats count against the caller.
local function rivals(seat)
  if not in_use[seat] then return 0 end
  if order(seat) then return place_in(seat) or call('ZCARD', order(seat)) end
  local count = call('ZCARD', leases(seat))
  for n = 1, ask.claimed[seat] do
    if holds(seat, n) then count = count - 1 end
  end
  return count
end

local function renew(held, slots)
  for seat = SLOT, CALL_LINE do
    for n = 1, held[seat] do
      if holds(seat, n) then
        lease(seat, mine(n))
      elseif seat == SLOT and n == 1 then
        -- The server has forgotten the slot. The run may go on if no one else has it.
        if rivals(SLOT) >= slots then return false end
        lease(seat, mine(n))
      end
    end
  end
  return true
end

local function still_true(change, revision)
  if revision ~= change.revision or math.abs(now - change.now_ms) > change.slack_ms then return false end
  for seat = SLOT, CALL_LINE do
    local count, bounds = rivals(seat), change.bounds[seat]
    if count < bounds[1] or count > bounds[2] then return false end
  end
  return true
end

local function commit(change)
  local revision = call('HGET', record, 'revision') or ''
  -- Sent again because the reply was lost.
  if revision == change.next_revision then return true end
  if (change.writes and rivals(TURN) > 0) or not still_true(change, revision) then
    if change.writes then lease(TURN, mine(1)) end
    return false
  end
  if ARGV[2] ~= '' then
    if change.corrupt then call('HSET', record, 'corrupt', call('HGET', record, 'json') or '') end
    call('HSET', record, 'json', ARGV[2], 'revision', change.next_revision)
    if change.keep_s > 0 then call('EXPIRE', record, change.keep_s) else call('PERSIST', record) end
  end
  for seat = SLOT, CALL_LINE do
    for n = change.kept[seat] + 1, change.held[seat] do lease(seat, mine(n)) end
    for n = change.held[seat] + 1, ask.claimed[seat] do release(seat, mine(n)) end
  end
  release(TURN, mine(1))
  return true
end

local function wake_first(line, bell_name, life)
  local first = in_use[line] and call('ZRANGE', order(line), 0, 0)[1]
  if first then
    local bell = ask.stem .. bell_name .. first
    if call('LLEN', bell) == 0 then call('RPUSH', bell, 1) end
    call('PEXPIRE', bell, life)
  end
end

for seat = SLOT, TURN do
  local first_end = tonumber(call('ZRANGE', leases(seat), 0, 0, 'WITHSCORES')[2])
  in_use[seat] = first_end ~= nil
  if first_end and first_end <= now then
    for _, member in ipairs(call('ZRANGEBYSCORE', leases(seat), '-inf', now)) do release(seat, member) end
    first_end = tonumber(call('ZRANGE', leases(seat), 0, 0, 'WITHSCORES')[2])
  end
  if first_end and seat ~= TURN then next_lapse = math.min(next_lapse, first_end) end
end

local done = true
if ask.read and holds(TURN, 1) then lease(TURN, mine(1)) end
if ask.renew then done = renew(ask.renew.held, ask.renew.slots) end
if ask.commit then done = commit(ask.commit) end

if freed[SLOT] or freed[SLOT_LINE] then wake_first(SLOT_LINE, 'bell:', ask.lease_ms) end
if freed[PROBE] or freed[CALL_LINE] then wake_first(CALL_LINE, 'bell:', ask.lease_ms) end
if freed[TURN] then wake_first(TURN, 'turn-bell:', ask.turn_ms) end

local counts, seated = {}, {}
for seat = SLOT, CALL_LINE do
  counts[seat], seated[seat] = rivals(seat), holds(seat, 1) and 1 or 0
end
local stored = call('HMGET', record, 'revision', 'json')
return { done and 1 or 0, time[1], time[2], stored[1] or '', stored[2], counts, seated, next_lapse - now, place_in(TURN) }
