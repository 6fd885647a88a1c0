phyd(8)

# NAME

phyd - run a 5G base station's physical-layer jobs on a GPU

# SYNOPSIS

*phyd* [*--config* _FILE_] [_OPTION_...]

*systemctl enable --now phyd@*_N_*.service*

# DESCRIPTION

*phyd* owns one GPU. gNB processes connect to its Unix socket, and hand it LDPC,
PUSCH, PRACH, FFT, beamforming and OFDM jobs through shared memory. It proves
its backend with known answers before it serves, uses the CPU where there is no
GPU and for jobs that end sooner there, and captures each Msg3 that fails to
decode, for *phyctl*(1) to explain.

It stays in the foreground. Under systemd, instance _N_ serves the GPU that
*nvidia-smi* numbers _N_, and the first client starts it if nothing else has.

*phyd --help* lists the options. They override *phyd.conf*(5).

# SIGNALS

*SIGHUP*
	Read the configuration again. A bad file is refused with its line, and the
	old settings stay.

*SIGTERM*, *SIGINT*
	Finish the jobs that were submitted, write open captures, and exit.

# EXIT STATUS

*0*
	Stopped by a signal.

*1*
	The socket or the capture folder can't be taken, the self-test failed or
	hung, or the device faulted.

*2*
	Bad usage or configuration.

*3*
	The backend can't be opened.

# FILES

_@confdir@/phyd.conf_, _@confdir@/N.conf_
	The configuration of every instance, and what differs for one.

_/run/phyd/N.sock_
	The socket, for members of the group *phyd*.

_/var/lib/phyd/N/captures_
	Captures, for members of the group *phyd-captures*.

_/var/cache/phyd/N_
	CUDA's compile cache.

# SEE ALSO

*phyctl*(1), *libphyd*(3), *phyd.conf*(5)

The manual, in _@docdir@_: start with _operations.md_.
