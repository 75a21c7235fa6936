#!/usr/bin/env bash
# Runs an analysis with curl alone, and saves its report and bundle in the current folder.
#
#   doxa example raking --out simulated
#   export DOXA_TOKEN=...
#   examples/curl.sh raking -F respondents=@simulated/respondents.csv -F targets=@simulated/targets.csv
#
# What follows the kind of analysis goes to curl: -F table=@file, and -F parameter=value.
set -euo pipefail
server=${DOXA_SERVER:-http://127.0.0.1:8000}
kind=${1:?Name an analysis, such as raking}
shift
: "${DOXA_TOKEN:?Set DOXA_TOKEN to your token}"

# Saves the answer in a file, or prints the server's complaint. curl waits and repeats when the
# server asks it to. The token goes in through a pipe, where other users cannot see it.
call() {
    local path=$1 file=$2
    shift 2
    echo "Authorization: Bearer $DOXA_TOKEN" |
        curl --silent --show-error --fail-with-body --retry 360 --retry-max-time 1800 \
            --header @- --output "$file" "$@" "$server$path" ||
        { cat "$file" >&2; echo >&2; exit 1; }
}
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT
# The answer's first member of this name. With jq at hand, use that.
member() { grep -o "\"$1\": *\"[^\"]*\"" "$answer" | sed -n '1s/.*"\(.*\)"/\1/p'; }

# The key keeps a repeated request from making a second job.
call "/v1/analyses/$kind/jobs" "$answer" --header "Idempotency-Key: $(date +%s)-$$-$RANDOM" "$@"
job=/v1/jobs/$(member id)
while [[ $(member state) =~ queued|running ]]; do
    call "$job" "$answer" --header "Prefer: wait=30"
done

# If the job failed, this prints why.
call "$job/result" "$answer"
cp "$answer" result.json
call "$job/report" report.html
call "$job/bundle.zip" bundle.zip
echo "Saved result.json, report.html and bundle.zip. Each table is at $server$job/result/NAME.csv"
