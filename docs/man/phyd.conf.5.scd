phyd.conf(5)

# NAME

phyd.conf - settings of the phyd daemon

# SYNOPSIS

_@confdir@/phyd.conf_

_@confdir@/N.conf_

# DESCRIPTION

*phyd*(8) reads the files that *--config* and *--instance-config* name. For the
service *phyd@*_N_ they are these two. The second need not exist, and overrides
the first key by key.

The format is INI: _key_ = _value_ lines under [_section_] lines, and
comments after *#* or *;*, at the start of a line or after a space. One pair of
quotes around a whole value is dropped. Every setting has a default. An unknown
key, a repeated key or a bad value is refused with its line.

_phyd.conf_ as installed shows every setting with its meaning and its default.
_@docdir@/examples/phyd.conf_ is such a copy for the installed version.

Under systemd, the socket unit and the instance's name decide the socket and the
GPU, whatever the file says.

# EXAMPLE

To capture every job that fails, with more room for the captures:

```
[recorder]
mode = failures
quota_mib = 1024
```

To check the file, and to apply it:

```
phyd --config FILE --check-config
systemctl reload phyd@0
```

The journal names the changed settings that wait for a restart.

# SEE ALSO

*phyd*(8)

The manual, in _@docdir@_: _configuration.md_ has each setting's limits, and
_oai.md_ describes _oai.conf_.
