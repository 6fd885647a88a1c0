# shellcheck shell=bash
# Runs `phyctl demo` against a daemon of its own, and then has `phyctl replay` explain a failed Msg3.

: "${build_dir:?}"

readonly PHYD=daemon/phyd PHYCTL=client/cli/phyctl
readonly FAULTY_CLIENT=demo-gnb # as in client/cli/demo.c
readonly DAEMON_START_SECONDS=60 DAEMON_STOP_SECONDS=10

demo_dir=
daemon_pid=

daemon_is_running() {
    kill -0 "$daemon_pid" 2>/dev/null
}

daemon_failed() {
    cat "$demo_dir/phyd.log" >&2
    die "$@"
}

stop_daemon() {
    local deadline=$((SECONDS + DAEMON_STOP_SECONDS))
    kill "$daemon_pid" 2>/dev/null || true
    while daemon_is_running; do
        ((SECONDS < deadline)) || kill -KILL "$daemon_pid" 2>/dev/null || true
        sleep 0.05
    done
    rm -rf "$demo_dir"
}

# Returns once the daemon answers, leaving its answer in status.json.
start_daemon() {
    demo_dir=$(mktemp -d -t phyd-demo.XXXXXX)
    export PHYD_SOCKET=$demo_dir/phyd.sock
    trap stop_daemon EXIT
    "$build_dir/$PHYD" --socket "$PHYD_SOCKET" --backend auto \
        --capture-dir "$demo_dir/captures" --inject-fault "$FAULTY_CLIENT" &>"$demo_dir/phyd.log" &
    daemon_pid=$!

    local deadline=$((SECONDS + DAEMON_START_SECONDS))
    until "$build_dir/$PHYCTL" status --json >"$demo_dir/status.json" 2>/dev/null; do
        daemon_is_running || daemon_failed "the daemon stopped while starting; its log is above"
        ((SECONDS < deadline)) ||
            daemon_failed "the daemon gave no answer in $DAEMON_START_SECONDS s; its log is above"
        sleep 0.1
    done
}

explain_backend() {
    local backend
    backend=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["backend"])' \
        <"$demo_dir/status.json")
    if [[ $backend != cpu ]]; then
        say "the demo ran on the GPU"
    elif [[ -n $no_cuda_reason ]]; then
        say "the demo ran on the CPU, because $no_cuda_reason"
    else
        say "the demo ran on the CPU, because the daemon found no GPU that it could use:"
        sed -n /cuda/p "$demo_dir/phyd.log" >&2
    fi
}

# Runs phyctl, shows what it prints, and keeps that in the named file.
show_phyctl() {
    local file=$demo_dir/$1 status=0
    shift
    "$build_dir/$PHYCTL" "$@" >"$file" || status=$?
    cat "$file"
    return "$status"
}

explain_failed_msg3() {
    show_phyctl sent.txt demo --failing-msg3 ||
        daemon_failed "the Msg3 did not fail as intended; the daemon's log is above"
    "$build_dir/$PHYCTL" record --flush >/dev/null ||
        daemon_failed "the capture was not written; the daemon's log is above"

    local payload status=0
    payload=$(sed -n 's/.*payload sent: //p' "$demo_dir/sent.txt")
    printf '\n$ phyctl replay --client %s\n' "$FAULTY_CLIENT"
    show_phyctl replay.txt replay --client "$FAULTY_CLIENT" || status=$?
    if ((status != 1)) || ! grep -qx ' *VERDICT *accelerator-fault' "$demo_dir/replay.txt" ||
        ! grep -qx " *payload *$payload" "$demo_dir/replay.txt"; then
        daemon_failed "replay did not prove the fault and recover the payload; the log is above"
    fi
    echo
    say "replay proved the injected fault, and recovered the payload that was sent"
}

run_demo() {
    start_daemon
    echo
    "$build_dir/$PHYCTL" demo || daemon_failed "the demo failed; the daemon's log is above"
    echo
    explain_failed_msg3
    explain_backend
}
