phyctl(1)

# NAME

phyctl - use, check and measure a phyd daemon

# SYNOPSIS

*phyctl* [*--socket* _PATH_] [*--json*] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

*phyctl* shows what a *phyd*(8) daemon is doing, explains the failures that it
captured, runs jobs on files of LLRs or IQ, and measures speed and error rates.

*phyctl --help* lists the commands, and *phyctl* _COMMAND_ *--help* describes
one. *phyctl bench --kernel* runs *phyctl-kernel-bench*, which comes with a
daemon that was built with CUDA.

# OPTIONS

*--socket* _PATH_
	The daemon's socket. The default is *PHYD_SOCKET* from the environment, else
	_/run/phyd/0.sock_. Connecting needs the group *phyd*.

*--local*
	After a command that works on files: run its jobs in this process, and
	contact no daemon.

*--json*
	Print one JSON object a line.

# EXIT STATUS

*0*
	Success.

*1*
	A block did not decode, or a check failed.

*2*
	Bad usage or input.

*3*
	The daemon can't be reached.

# EXAMPLES

*phyctl status*
	Show the backend, the counters and the clients.

*phyctl top*
	Watch each client's rates, latencies and failures.

*phyctl metrics*
	Print the counters for Prometheus.

*phyctl selftest*
	Check the daemon against known answers.

*phyctl replay --since 10m*
	Say why each recent Msg3 failed. This needs the group *phyd-captures* too.

*phyctl replay --log gnb.log*
	List the random-access attempts in the log of OpenAirInterface, OCUDU or
	srsRAN, with verdicts and a conclusion for each cell.

*phyctl pusch --grant* _GRANT.json_ _IQ.npy_ *-o* _PAYLOAD_
	Receive a transport block from a resource grid or from time samples, and
	measure its delay, frequency offset and SINR. *phyctl pusch --help* lists the
	grant's keys.

*phyctl prach --occasion* _OCCASION.json_ _IQ.npy_
	Find the preambles in a PRACH occasion.

*phyctl bler --grant* _GRANT.json_ *--antennas 2 --channel TDLC300-100*
	Find the SNR at which 10% and 1% of such blocks fail.

*phyctl bler --occasion* _OCCASION.json_ *--antennas 2*
	Find the SNR at which 10% and 1% of preambles are missed.

# SEE ALSO

*phyd*(8), *libphyd*(3)

The manual, in _@docdir@_: _phyctl.md_ and the pages in _phyctl/_,
_monitoring.md_, _channel.md_, and
_msg3.md_ for a cell to which no UE can attach.
