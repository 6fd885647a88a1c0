libphyd(3)

# NAME

libphyd - hand physical-layer jobs to the phyd daemon

# SYNOPSIS

```
#include <phyd/phyd.h>

cc client.c $(pkg-config --cflags --libs phyd)
```

# DESCRIPTION

libphyd is the client's side of *phyd*(8). It needs only the C library. The
header states each function's contract. A client:

. connects with *phyd_connect*(), which makes an arena of memory that the daemon
  and its GPU use in place;
. opens a queue for each thread with *phyd_queue_open*();
. takes buffers from the arena with *phyd_arena_take*();
. passes jobs to *phyd_submit*(), which never blocks;
. collects their completions with *phyd_poll*() or *phyd_wait*(), or watches
  *phyd_queue_fd*() after *phyd_queue_arm*();
. ends with *phyd_close*().

Every submitted job gets exactly one completion, in any order. Its buffers are
the daemon's until then, also after a wait has timed out.

On a GPU that several cells share, pass each input that was just written, and
each output that was just read, to *phyd_evict*(). The GPU reaches memory more
slowly while a core has it in its own cache.

Any thread may use a connection. A queue belongs to one thread at a time.

When the daemon restarts, libphyd connects again by itself, with the same arena
and descriptors. Unfinished jobs complete as disconnected, and each queue then
returns *-ENOTCONN* at least once: HARQ state and weights are gone.
*phyd_connection_wait*() waits for the daemon's return, and the flag
*PHYD_NO_RECONNECT* turns reconnection off.

# RETURN VALUE

Functions return a negative errno on failure. After a call that talks to the
daemon, *phyd_error*() gives the cause as a sentence.

# ENVIRONMENT

*PHYD_SOCKET*
	The daemon's socket, unless the program names one. The default is
	_/run/phyd/0.sock_.

# EXAMPLES

_@docdir@/examples/msg3.c_ is a whole client.

# SEE ALSO

*phyd*(8), *phyctl*(1)

The manual, in _@docdir@_: _api.md_, _jobs.md_, _signal.md_, _channel.md_ and
_scheduling.md_.
