# shellcheck shell=bash
# Servers for a script. They live, with their files and logs in $WORK, until the script exits.

WORK=$(mktemp -d)
servers=()
stop_servers() {
  # Newest first, so that a service hands back its runs before its model goes.
  local i
  for ((i = ${#servers[@]} - 1; i >= 0; i--)); do
    kill -- "-${servers[i]}" 2>/dev/null || true
    wait "${servers[i]}" 2>/dev/null || true
  done
  rm -rf "$WORK"
}
trap stop_servers EXIT

# start_server NAME COMMAND...: runs a server that logs its loopback address, and sets $URL to it.
start_server() {
  local log=$WORK/$1.log
  shift
  : >"$log"
  set -m # In a process group of its own, so that its children stop with it.
  "$@" >>"$log" 2>&1 </dev/null &
  set +m
  servers+=($!)
  for _ in $(seq 1200); do
    URL=$(grep -om1 'http://127\.0\.0\.1:[0-9]*' "$log") && return
    kill -0 $! 2>/dev/null || break
    sleep 0.1
  done
  cat "$log" >&2
  die "$1 did not start"
}

# start_service MODEL_URL: the real binary on a private Postgres, with MODEL_URL standing in for OpenAI.
start_service() {
  export AGENT_LOOPS_API_KEY=suite-key-0123456789abcdef
  start_server service env -C "$WORK" PORT=0 AGENT_LOOPS_DATA_DIR="$WORK/data" AGENT_LOOPS_ALLOWED_HOSTS=127.0.0.1 \
    OPENAI_BASE_URL="$1" OPENAI_API_KEY=unused AGENT_LOOPS_MODEL=openai/gpt-5-mini "$(realpath "$AGENT_LOOPS_BIN")" serve
  export AGENT_LOOPS_URL=$URL
}
