-- One round trip of dobara's store: drop expired leases, renew or commit if asked, and report.
-- protocol.rs describes the protocol.
-- KEYS: the record; for each kind of claim, its leases by expiry; for each queue, its order; the leases of the
-- runs that are alive; then wake-up lists.
-- ARGV: the request as JSON; the new record, or nothing.
local SLOT, PROBE, SLOT_QUEUE, CALL_QUEUE, WRITE_QUEUE = 1, 2, 3, 4, 5
local request, record, runs, call = cjson.decode(ARGV[1]), KEYS[1], KEYS[10], redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local in_use, freed, next_lapse = {}, {}, now + request.lease_ms

local function leases(kind) return KEYS[1 + kind] end
local function order(kind) return kind >= SLOT_QUEUE and KEYS[4 + kind] end
local function mine(n) return request.me .. '.' .. n end
local function holds(kind, n) return in_use[kind] and call('ZSCORE', leases(kind), mine(n)) end
local function place_in(queue) return in_use[queue] and call('ZRANK', order(queue), mine(1)) end

local function lease(kind, member)
  local length = kind == WRITE_QUEUE and request.turn_ms or request.lease_ms
  call('ZADD', leases(kind), now + length, member)
  local life = call('PTTL', leases(kind))
  if life < length then
    life = 2 * length
    call('PEXPIRE', leases(kind), life)
  end
  if order(kind) then
    -- A place without a lease would never lapse.
    if not in_use[kind] then call('DEL', order(kind)) end
    local last = call('ZRANGE', order(kind), -1, -1, 'WITHSCORES')[2] or 0
    call('ZADD', order(kind), 'NX', last + 1, member)
    call('PEXPIRE', order(kind), life)
  end
  in_use[kind] = true
end

local function release(kind, member)
  if in_use[kind] and call('ZREM', leases(kind), member) > 0 then
    if order(kind) then call('ZREM', order(kind), member) end
    freed[kind] = true
  end
end

-- How many claims count against the caller.
local function others(kind)
  if not in_use[kind] then return 0 end
  if order(kind) then return place_in(kind) or call('ZCARD', order(kind)) end
  local count = call('ZCARD', leases(kind))
  for n = 1, request.claimed[kind] do
    if holds(kind, n) then count = count - 1 end
  end
  return count
end

local function mark_alive(run)
  call('ZREMRANGEBYSCORE', runs, '-inf', now)
  call('ZADD', runs, now + request.lease_ms, run)
  if call('PTTL', runs) < request.lease_ms then call('PEXPIRE', runs, 2 * request.lease_ms) end
end

local function renew(held, slots)
  if request.run then mark_alive(request.run) end
  for kind = SLOT, CALL_QUEUE do
    for n = 1, held[kind] do
      if holds(kind, n) then
        lease(kind, mine(n))
      elseif kind == SLOT and n == 1 then
        -- The server has forgotten the slot. The run may go on if no one else has it.
        if others(SLOT) >= slots then return false end
        lease(kind, mine(n))
      end
    end
  end
  return true
end

local function still_true(change, revision)
  if revision ~= change.revision or math.abs(now - change.now_ms) > change.slack_ms then return false end
  for kind = SLOT, CALL_QUEUE do
    local count, bounds = others(kind), change.bounds[kind]
    if count < bounds[1] or count > bounds[2] then return false end
  end
  return true
end

local function commit(change)
  local revision = call('HGET', record, 'revision') or ''
  -- This commit has been applied already, and was sent again because the reply was lost.
  if revision == change.next_revision then return true end
  if (change.writes and others(WRITE_QUEUE) > 0) or not still_true(change, revision) then
    if change.writes then lease(WRITE_QUEUE, mine(1)) end
    return false
  end
  if ARGV[2] ~= '' then
    if change.corrupt then call('HSET', record, 'corrupt', call('HGET', record, 'json') or '') end
    call('HSET', record, 'json', ARGV[2], 'revision', change.next_revision)
    if change.keep_s > 0 then call('EXPIRE', record, change.keep_s) else call('PERSIST', record) end
  end
  for kind = SLOT, CALL_QUEUE do
    for n = change.kept[kind] + 1, change.held[kind] do lease(kind, mine(n)) end
    for n = change.held[kind] + 1, request.claimed[kind] do release(kind, mine(n)) end
  end
  if change.run ~= request.run then
    if change.run then mark_alive(change.run) else call('ZREM', runs, request.run) end
  end
  release(WRITE_QUEUE, mine(1))
  return true
end

-- A script may touch only the keys that it was given, so the client wakes any other waiter itself.
local declared, to_wake, next_wakeups = {}, {}, {}
for n = 11, #KEYS do declared[KEYS[n]] = true end

local function wake_first(queue, prefix, life, may_go_on)
  if not in_use[queue] then return end
  for place, member in ipairs(call('ZRANGE', order(queue), 0, 1)) do
    local list = request.stem .. prefix .. member
    next_wakeups[#next_wakeups + 1] = list
    if place == 1 and may_go_on then
      if declared[list] then
        if call('LLEN', list) == 0 then call('RPUSH', list, 1) end
        call('PEXPIRE', list, life)
      else
        to_wake[#to_wake + 1] = list
      end
    end
  end
end

-- The server's policy if it may evict keys, and otherwise false. Not every user or server allows INFO.
local function eviction_policy()
  local has_check, allowed = pcall(function() return redis.acl_check_cmd('INFO', 'memory') end)
  if has_check and not allowed then return false end
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' or string.find(info, '\nmaxmemory:0\r', 1, true) then return false end
  local policy = string.match(info, '\nmaxmemory_policy:([%w-]+)')
  return policy ~= 'noeviction' and policy or false
end

for kind = SLOT, WRITE_QUEUE do
  local first_end = tonumber(call('ZRANGE', leases(kind), 0, 0, 'WITHSCORES')[2])
  in_use[kind] = first_end ~= nil
  if first_end and first_end <= now then
    for _, member in ipairs(call('ZRANGEBYSCORE', leases(kind), '-inf', now)) do release(kind, member) end
    first_end = tonumber(call('ZRANGE', leases(kind), 0, 0, 'WITHSCORES')[2])
  end
  if first_end and kind ~= WRITE_QUEUE then next_lapse = math.min(next_lapse, first_end) end
end

local done = true
if request.read and holds(WRITE_QUEUE, 1) then lease(WRITE_QUEUE, mine(1)) end
if request.renew then done = renew(request.renew.held, request.renew.slots) end
if request.commit then done = commit(request.commit) end

wake_first(SLOT_QUEUE, 'bell:', request.lease_ms, freed[SLOT] or freed[SLOT_QUEUE])
wake_first(CALL_QUEUE, 'bell:', request.lease_ms, freed[PROBE] or freed[CALL_QUEUE])
wake_first(WRITE_QUEUE, 'turn-bell:', request.turn_ms, freed[WRITE_QUEUE])

local counts, held = {}, {}
for kind = SLOT, CALL_QUEUE do
  counts[kind], held[kind] = others(kind), holds(kind, 1) and 1 or 0
end
local stored = call('HMGET', record, 'revision', 'json')
return {
  done and 1 or 0, time, stored[1] or '', stored[2], counts, held, next_lapse - now, place_in(WRITE_QUEUE),
  to_wake, next_wakeups, request.is_first_call and eviction_policy(), call('ZRANGEBYSCORE', runs, now + 1, '+inf'),
}
