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

if operation == 'put' then
  local bytes, expires, max_count, max_bytes = ARGV[3], now + ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
  call('HSET', blobs, key, bytes)
  call('HSET', index, key, string.format('%.0f %.0f %.0f', now, expires, #bytes))
  local listed, others, total = call('HGETALL', index), {}, #bytes
  for n = 1, #listed, 2 do
    local entry = if_live(listed[n + 1])
    if not entry then
      remove(listed[n])
    elseif listed[n] ~= key then
      entry.key = listed[n]
      others[#others + 1] = entry
    end
  end
  table.sort(others, function(a, b) return a.stored > b.stored end)
  for place, entry in ipairs(others) do
    total = total + entry.size
    if place >= max_count or total > max_bytes then remove(entry.key) else expires = math.max(expires, entry.expires) end
  end
  for _, hash in ipairs({ blobs, index }) do call('PEXPIRE', hash, string.format('%.0f', expires - now)) end
  return 1
end

local me, holder = ARGV[3], call('HGET', lock, 'holder')
if holder and holder ~= me then return 0 end
if operation == 'unlock' then return call('DEL', lock) end
call('HSET', lock, 'holder', me)
return call('PEXPIRE', lock, ARGV[4])
