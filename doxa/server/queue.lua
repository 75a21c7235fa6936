-- Every change to a job's record, each one atomic. ARGV is an operation's name and its arguments.
-- An operation may be sent again after a lost answer, so each is safe to repeat.
--
-- A unit of work is a shard's index in the job's current round, or "plan": carrying the analysis on
-- to its next round or its result. A job starts with round 0, which is a plan alone. A unit is in
-- its job's `todo` list or under a lease, never both.
--
--   doxa:job:ID                 hash  the record
--   doxa:job:ID:todo            list  units that nobody holds
--   doxa:job:ID:shares          hash  LEASE -> how much of its shard is done
--   doxa:job:ID:ended           stream that wakes those who wait
--   doxa:ready                  zset  jobs with units to do, by the seconds that they were served
--   doxa:leases                 zset  leases by when they expire
--   doxa:lease:LEASE            hash  job, unit, since, owner, worker
--   doxa:jobs:OWNER:KIND:STATE  zset  ids in order; KIND and STATE may be *
--   doxa:key:OWNER:KEY          the id of the job that has this idempotency key
--   doxa:withdrawn:OWNER:KEY    is there for an hour after a submission with this key is withdrawn
--   doxa:untidy                 zset  OWNER/ID by when to look for files that should not be there

local CRASHES, EXPIRIES = 3, 20
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

local function record(id) return 'doxa:job:' .. id end
local function field(id, name) return redis.call('HGET', record(id), name) end
local function count(name, by) redis.call('HINCRBYFLOAT', 'doxa:counts', name, by) end

local function shards_in_round(id) return tonumber(field(id, 'shards:' .. field(id, 'round'))) end

local function is_active(id)
  local state = field(id, 'state')
  return state == 'queued' or state == 'running'
end

local function index(id, state, listed)
  for _, kind in ipairs({ '*', field(id, 'kind') }) do
    local key = 'doxa:jobs:' .. field(id, 'owner') .. ':' .. kind .. ':' .. state
    if listed then redis.call('ZADD', key, 0, id) else redis.call('ZREM', key, id) end
  end
  if state ~= '*' then count('jobs ' .. field(id, 'kind') .. ' ' .. state, listed and 1 or -1) end
end

local function set_state(id, state)
  if field(id, 'state') then index(id, field(id, 'state'), false) end
  redis.call('HSET', record(id), 'state', state)
  index(id, state, true)
end

-- The job that was served least goes first, so that a small job overtakes a big one. Only a unit
-- that was lost, and so has waited already, goes before that.
local function offer(id)
  if redis.call('LLEN', record(id) .. ':todo') > 0 then
    redis.call('ZADD', 'doxa:ready', field(id, 'lost') and -1 or field(id, 'served'), id)
  else
    redis.call('ZREM', 'doxa:ready', id)
  end
end

local function start_round(id, round, shards, goal)
  local from = tonumber(field(id, 'progress'))
  -- Until its shards have run, their number is the only sign of a job's size.
  redis.call('HINCRBYFLOAT', record(id), 'served', math.max(shards - 1, 0) / 10)
  redis.call('HSET', record(id), 'round', round, 'done', 0, 'from', from,
    'span', math.max(goal - from, 0), 'shards:' .. round, shards)
  for shard = 0, shards - 1 do redis.call('RPUSH', record(id) .. ':todo', shard) end
  if tonumber(shards) == 0 then redis.call('RPUSH', record(id) .. ':todo', 'plan') end
  offer(id)
end

local function advance(id, progress)
  progress = math.max(math.min(progress, 0.99), field(id, 'progress'))
  redis.call('HSET', record(id), 'progress', progress)
end

local function update_progress(id)
  local done = tonumber(field(id, 'done'))
  for _, share in ipairs(redis.call('HVALS', record(id) .. ':shares')) do done = done + share end
  advance(id, field(id, 'from') + field(id, 'span') * done / shards_in_round(id))
end

local function clean_up_later(owner, id, seconds)
  redis.call('ZADD', 'doxa:untidy', now + seconds, owner .. '/' .. id)
end

local function end_job(id, state, problem)
  set_state(id, state)
  redis.call('HSET', record(id), 'finished', now, 'error', problem or '')
  if state == 'succeeded' then redis.call('HSET', record(id), 'progress', 1) end
  redis.call('DEL', record(id) .. ':todo', record(id) .. ':shares')
  offer(id)
  redis.call('XADD', record(id) .. ':ended', '*', 'state', state)
  redis.call('EXPIRE', record(id) .. ':ended', 60)
  count('ended ' .. field(id, 'kind') .. ' ' .. state, 1)
  count('seconds ' .. field(id, 'kind') .. ' ' .. state, now - field(id, 'created'))
  clean_up_later(field(id, 'owner'), id, 30)
end

-- The job and the unit that a lease holds, while the job still wants them done.
local function held(lease)
  local id, unit = unpack(redis.call('HMGET', 'doxa:lease:' .. lease, 'job', 'unit'))
  if id and is_active(id) then return id, unit end
end

local function release(lease)
  local id, since = unpack(redis.call('HMGET', 'doxa:lease:' .. lease, 'job', 'since'))
  if id and is_active(id) then
    redis.call('HINCRBYFLOAT', record(id), 'served', now - since)
    redis.call('HDEL', record(id) .. ':shares', lease)
    offer(id)
  end
  redis.call('DEL', 'doxa:lease:' .. lease)
  redis.call('ZREM', 'doxa:leases', lease)
end

local function retry(lease, cause, limit, detail)
  local id, unit = held(lease)
  release(lease)
  if not id then return end
  count('retries ' .. cause, 1)
  local tally = cause .. ':' .. field(id, 'round') .. ':' .. unit
  if redis.call('HINCRBY', record(id), tally, 1) >= limit then
    end_job(id, 'failed', cjson.encode({ type = 'about:blank', title = 'Internal error',
      status = 500, detail = string.format(detail, limit) }))
  else
    redis.call('LPUSH', record(id) .. ':todo', unit)
    redis.call('HINCRBY', record(id), 'lost', 1)
    offer(id)
  end
  return id
end

-- How many leases each owner and each worker holds.
local function holdings()
  local owners, workers = {}, {}
  for _, lease in ipairs(redis.call('ZRANGE', 'doxa:leases', 0, -1)) do
    local owner, worker = unpack(redis.call('HMGET', 'doxa:lease:' .. lease, 'owner', 'worker'))
    owners[owner] = (owners[owner] or 0) + 1
    workers[worker] = (workers[worker] or 0) + 1
  end
  return owners, workers
end

-- The first ready job of the owners that hold the fewest leases, and how many that is.
local function next_job(owners)
  local best, fewest
  for _, id in ipairs(redis.call('ZRANGE', 'doxa:ready', 0, -1)) do
    local count = owners[field(id, 'owner')] or 0
    if not best or count < fewest then best, fewest = id, count end
    if count == 0 then break end
  end
  return best, fewest
end

local function add_record(id, owner, key, state, ...)
  if key ~= '' then redis.call('SET', 'doxa:key:' .. owner .. ':' .. key, id, 'NX') end
  redis.call('HSET', record(id), 'id', id, 'owner', owner, 'key', key, 'created', now,
    'progress', 0, 'attempts', 0, 'served', 0, 'round', 0, ...)
  index(id, '*', true)
  set_state(id, state)
  if state == 'queued' then start_round(id, 0, 0, 0) end
end

local op = {}

op.clean_up_later = clean_up_later

function op.unfinished(owner)
  local jobs = 'doxa:jobs:' .. owner .. ':*:'
  return redis.call('ZCARD', jobs .. 'queued') + redis.call('ZCARD', jobs .. 'running')
end

-- The new record, or that of the job with the same key; nothing if the owner has `most` unfinished.
function op.create(id, owner, key, most, ...)
  local first = key ~= '' and redis.call('GET', 'doxa:key:' .. owner .. ':' .. key)
  if first or field(id, 'id') then return redis.call('HGETALL', record(first or id)) end
  if redis.call('EXISTS', 'doxa:withdrawn:' .. owner .. ':' .. key) == 1 then return 'withdrawn' end
  if op.unfinished(owner) >= tonumber(most) then return end
  add_record(id, owner, key, 'queued', ...)
  redis.call('ZREM', 'doxa:untidy', owner .. '/' .. id)
  return redis.call('HGETALL', record(id))
end

function op.withdraw(owner, key)
  redis.call('SET', 'doxa:withdrawn:' .. owner .. ':' .. key, 1, 'EX', 3600)
  return redis.call('GET', 'doxa:key:' .. owner .. ':' .. key)
end

-- Cleaning up an ended job saves its record again, in case a copy with the old name was saved last.
function op.relabel(id, ...)
  if not field(id, 'id') then return end
  redis.call('HSET', record(id), ...)
  if not is_active(id) then clean_up_later(field(id, 'owner'), id, 30) end
end

-- The ids in an index, newest first, whose labels and finding hold every word between them.
function op.search(jobs, ...)
  local words, found = { ... }, {}
  for _, id in ipairs(redis.call('ZREVRANGE', jobs, 0, -1)) do
    local texts = redis.call('HMGET', record(id), 'search:labels', 'kind', 'search:finding')
    local labels, finding, matches = texts[1] or texts[2], texts[3] or '', true
    for _, word in ipairs(words) do
      matches = matches and (labels:find(word, 1, true) or finding:find(word, 1, true))
    end
    if matches then found[#found + 1] = id end
  end
  return found
end

-- A job that was found in the store, unless it is being submitted or has just been deleted.
function op.restore(id, owner, key, state, ...)
  if field(id, 'id') or redis.call('ZSCORE', 'doxa:untidy', owner .. '/' .. id) then return end
  add_record(id, owner, key, state, ...)
  return 1
end

-- A worker runs `processes` units at once, and one more for an owner who has none running.
function op.claim(lease, version, seconds, worker, processes)
  if redis.call('GET', 'doxa:version') ~= version then return end
  local id, unit = held(lease)
  if not id then
    local owners, workers = holdings()
    local running
    id, running = next_job(owners)
    if not id or (running > 0 and (workers[worker] or 0) >= tonumber(processes)) then return end
    unit = redis.call('LPOP', record(id) .. ':todo')
    if redis.call('HINCRBY', record(id), 'lost', -1) <= 0 then
      redis.call('HDEL', record(id), 'lost')
    end
    offer(id)
    redis.call('HSET', 'doxa:lease:' .. lease, 'job', id, 'unit', unit, 'since', now,
      'owner', field(id, 'owner'), 'worker', worker)
    if field(id, 'state') == 'queued' then
      set_state(id, 'running')
      redis.call('HSET', record(id), 'started', now)
    end
    local suffix = ':' .. field(id, 'round') .. ':' .. unit
    local attempt = 1 + (field(id, 'crash' .. suffix) or 0) + (field(id, 'expiry' .. suffix) or 0)
    redis.call('HSET', record(id), 'attempts', math.max(attempt, field(id, 'attempts')))
  end
  redis.call('ZADD', 'doxa:leases', now + seconds, lease)
  return { unit, redis.call('HGETALL', record(id)) }
end

-- `share` is of the shard that is done or, for a plan, of the whole job.
function op.renew(lease, seconds, reported_unit, share)
  local id, unit = held(lease)
  if not id then return release(lease) end
  redis.call('ZADD', 'doxa:leases', now + seconds, lease)
  if unit ~= reported_unit then return 1 end
  if unit == 'plan' then
    advance(id, tonumber(share))
  else
    redis.call('HSET', record(id) .. ':shares', lease, share)
    update_progress(id)
  end
  return 1
end

-- Whoever records a round's last shard keeps the lease, to plan.
function op.finish_shard(lease)
  local id, unit = held(lease)
  if not id then release(lease) return 'lost' end
  if unit == 'plan' then return 'last' end
  redis.call('HDEL', record(id) .. ':shares', lease)
  local done = redis.call('HINCRBY', record(id), 'done', 1)
  update_progress(id)
  count('shards', 1)
  if done < shards_in_round(id) then release(lease) return 'recorded' end
  redis.call('HSET', 'doxa:lease:' .. lease, 'unit', 'plan')
  return 'last'
end

function op.next_round(lease, round, shards, goal)
  local id = held(lease)
  release(lease)
  if id then start_round(id, round, shards, goal) end
  return id
end

-- A job that another version began starts again, since its shards and outputs are that version's.
function op.restart(lease, version)
  local id = held(lease)
  release(lease)
  if not id then return end
  for _, other in ipairs(redis.call('ZRANGE', 'doxa:leases', 0, -1)) do
    if held(other) == id then release(other) end
  end
  redis.call('DEL', record(id) .. ':todo')
  for _, name in ipairs(redis.call('HKEYS', record(id))) do
    local is_tally = name == 'lost' or name:find('^crash:') or name:find('^expiry:')
    if is_tally then redis.call('HDEL', record(id), name) end
  end
  redis.call('HSET', record(id), 'version', version)
  start_round(id, 0, 0, 0)
  return id
end

function op.finish_job(lease, state, problem, ...)
  local id = held(lease)
  release(lease)
  if id then redis.call('HSET', record(id), ...) end
  -- A job with no round to share out counts as one shard.
  if id and field(id, 'round') == '0' then count('shards', 1) end
  if id then end_job(id, state, problem) end
  return id
end

-- A lease's id starts with the id of the Celery task that took it.
function op.crashed(task)
  for _, lease in ipairs(redis.call('ZRANGE', 'doxa:leases', 0, -1)) do
    if string.sub(lease, 1, #task) == task then
      return retry(lease, 'crash', CRASHES, 'A part of this job killed its worker process %d ' ..
        'times, most likely by running out of memory. Give the workers more, or send less data.')
    end
  end
end

function op.requeue_expired()
  local ids = {}
  for _, lease in ipairs(redis.call('ZRANGEBYSCORE', 'doxa:leases', 0, now)) do
    ids[#ids + 1] = retry(lease, 'expiry', EXPIRIES, 'A part of this job was lost %d times, ' ..
      'with its worker or a service that it needs. Check their logs, then rerun the job.')
  end
  return ids
end

function op.cancel(id)
  if is_active(id) then end_job(id, 'canceled') end
end

function op.delete(id)
  if not field(id, 'id') then return end
  op.cancel(id)
  index(id, field(id, 'state'), false)
  index(id, '*', false)
  clean_up_later(field(id, 'owner'), id, 30)
  redis.call('SET', 'doxa:deleted', 1)
  redis.call('DEL', 'doxa:key:' .. field(id, 'owner') .. ':' .. field(id, 'key'), record(id))
end

-- Those that are due are put off, not removed, in case whoever cleans them up is killed.
function op.due_for_clean_up()
  local due = redis.call('ZRANGEBYSCORE', 'doxa:untidy', 0, now, 'LIMIT', 0, 200)
  for _, member in ipairs(due) do redis.call('ZADD', 'doxa:untidy', now + 60, member) end
  return due
end

function op.worker_present(name, seconds)
  redis.call('ZREMRANGEBYSCORE', 'doxa:workers', 0, now)
  redis.call('ZADD', 'doxa:workers', now + seconds, name)
end

function op.workers() return redis.call('ZRANGEBYSCORE', 'doxa:workers', now, '+inf') end

-- Whether some process could claim a unit, and no message is waiting to wake one.
function op.needs_waking(messages)
  if redis.call('LLEN', messages) > 0 then return false end
  local id, running = next_job(holdings())
  return id ~= nil and (running == 0 or redis.call('ZCARD', 'doxa:leases') < #op.workers())
end

return op[ARGV[1]](unpack(ARGV, 2))
