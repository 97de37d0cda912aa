-- One operation on a name's blobs of one kind. blobs.rs describes the keys.
-- KEYS: the blobs; their index; the lock of this blob.
-- ARGV: the operation; the blob's key; then the operation's own arguments. Times are in milliseconds.
local blobs, index, lock, operation, key, call = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2], redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Nothing for a blob that has expired, or whose age is unknown because the clock was set back.
local function if_live(entry)
  local stored, expires, size = string.match(entry or '', '^(%d+) (%d+) (%d+)$')
  if stored and now < tonumber(expires) and tonumber(stored) <= now + 3000 then
    return { stored = tonumber(stored), expires = tonumber(expires), size = tonumber(size) }
  end
end

local function remove(other)
  call('HDEL', blobs, other)
  call('HDEL', index, other)
end

if operation == 'get' then
  local entry = if_live(call('HGET', index, key))
  local age = entry and math.max(now - entry.stored, 0)
  local bytes = age and age < tonumber(ARGV[3]) and call('HGET', blobs, key)
  return bytes and { age, bytes } or false
end

-- Removes what has expired, and then the oldest if the rest are over a limit. It returns how many blobs and bytes may
-- be stored before the next sweep.
local function sweep(max_count, max_bytes, trimmed_count, trimmed_bytes, blobs_per_store)
  local listed, live, total = call('HGETALL', index), {}, 0
  for n = 1, #listed, 2 do
    local entry = if_live(listed[n + 1])
    if entry then
      entry.key, total = listed[n], total + entry.size
      entry.order = entry.key == key and math.huge or entry.stored
      live[#live + 1] = entry
    else
      remove(listed[n])
    end
  end
  if #live > max_count or total > max_bytes then
    table.sort(live, function(a, b) return a.order > b.order end)
    while #live > 1 and (#live > trimmed_count or total > trimmed_bytes) do
      local oldest = table.remove(live)
      remove(oldest.key)
      total = total - oldest.size
    end
  end
  return math.min(math.floor(#live / blobs_per_store), max_count - #live), max_bytes - total
end

if operation == 'put' then
  local bytes, lifetime, sweep_interval = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
  local longest = math.max(lifetime, call('PTTL', index))
  call('HSET', blobs, key, bytes)
  call('HSET', index, key, string.format('%.0f %.0f %.0f', now, now + lifetime, #bytes))
  local swept, count, size = string.match(call('HGET', index, 'room') or '', '^(%d+):(%d+):(%d+)$')
  swept, count, size = tonumber(swept or 0), tonumber(count or 0) - 1, tonumber(size or 0) - #bytes
  if count < 0 or size < 0 or swept > now or now - swept >= sweep_interval then
    swept, count, size = now, sweep(ARGV[6] + 0, ARGV[7] + 0, ARGV[8] + 0, ARGV[9] + 0, ARGV[10] + 0)
  end
  call('HSET', index, 'room', string.format('%.0f:%.0f:%.0f', swept, count, size))
  for _, hash in ipairs({ blobs, index }) do call('PEXPIRE', hash, string.format('%.0f', longest)) end
  return 1
end

local me, holder = ARGV[3], call('HGET', lock, 'holder')
if holder and holder ~= me then return 0 end
if operation == 'unlock' then return call('DEL', lock) end
call('HSET', lock, 'holder', me)
return call('PEXPIRE', lock, ARGV[4])
