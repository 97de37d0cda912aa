-- One round trip of dobara's store: drop lapsed leases, renew or commit if asked, and report.
-- KEYS: the record; for each kind of seat, its leases by expiry; for each line, its order.
-- ARGV: the request as JSON; the new record, or nothing.
local SLOT, PROBE, SLOT_LINE, CALL_LINE = 1, 2, 3, 4
local ask, record, call = cjson.decode(ARGV[1]), KEYS[1], redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local freed = {}

local function leases(seat) return KEYS[1 + seat] end
local function order(seat) return seat >= SLOT_LINE and KEYS[3 + seat] end
local function mine(n) return ask.me .. '.' .. n end

local function outlive(key)
  if call('PTTL', key) < ask.lease_ms then call('PEXPIRE', key, 2 * ask.lease_ms) end
end

local function lease(seat, member)
  call('ZADD', leases(seat), now + ask.lease_ms, member)
  outlive(leases(seat))
  if order(seat) then
    local last = call('ZRANGE', order(seat), -1, -1, 'WITHSCORES')[2] or 0
    call('ZADD', order(seat), 'NX', last + 1, member)
    -- A place without a lease would never lapse, so the order ends when the leases do.
    call('PEXPIRE', order(seat), call('PTTL', leases(seat)))
  end
end

local function release(seat, member)
  if order(seat) then call('ZREM', order(seat), member) end
  if call('ZREM', leases(seat), member) > 0 then freed[seat] = true end
end

-- How many seats count against the caller.
local function rivals(seat)
  if order(seat) then
    return call('ZRANK', order(seat), mine(1)) or call('ZCARD', order(seat))
  end
  local count = call('ZCARD', leases(seat))
  for n = 1, ask.claimed[seat] do
    if call('ZSCORE', leases(seat), mine(n)) then count = count - 1 end
  end
  return count
end

local function renew(held, slots)
  for seat = SLOT, CALL_LINE do
    for n = 1, held[seat] do
      if call('ZSCORE', leases(seat), mine(n)) then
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

local function commit(change)
  local revision = call('HGET', record, 'revision') or ''
  -- Sent again because the reply was lost.
  if revision == change.next_revision then return true end
  if revision ~= change.revision or math.abs(now - change.now_ms) > change.slack_ms then return false end
  for seat = SLOT, CALL_LINE do
    local count, bounds = rivals(seat), change.bounds[seat]
    if count < bounds[1] or count > bounds[2] then return false end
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
  return true
end

local function wake_first(line)
  local first = call('ZRANGE', order(line), 0, 0)[1]
  if first then
    local bell = ask.bells .. first
    if call('LLEN', bell) == 0 then call('RPUSH', bell, 1) end
    call('PEXPIRE', bell, ask.lease_ms)
  end
end

for seat = SLOT, CALL_LINE do
  for _, member in ipairs(call('ZRANGEBYSCORE', leases(seat), '-inf', now)) do release(seat, member) end
  if order(seat) and call('EXISTS', leases(seat)) == 0 then call('DEL', order(seat)) end
end

local done = true
if ask.renew then done = renew(ask.renew.held, ask.renew.slots) end
if ask.commit then done = commit(ask.commit) end

if freed[SLOT] or freed[SLOT_LINE] then wake_first(SLOT_LINE) end
if freed[PROBE] or freed[CALL_LINE] then wake_first(CALL_LINE) end

local counts, seated, next_lapse = {}, {}, now + ask.lease_ms
for seat = SLOT, CALL_LINE do
  counts[seat] = rivals(seat)
  seated[seat] = call('ZSCORE', leases(seat), mine(1)) and 1 or 0
  next_lapse = math.min(next_lapse, call('ZRANGE', leases(seat), 0, 0, 'WITHSCORES')[2] or next_lapse)
end
local stored = call('HMGET', record, 'revision', 'json')
return { done and 1 or 0, time[1], time[2], stored[1] or '', stored[2], counts, seated, next_lapse - now }
