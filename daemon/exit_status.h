/* phyd's exit status, beside EXIT_SUCCESS and EXIT_FAILURE. */
#ifndef DAEMON_EXIT_STATUS_H
#define DAEMON_EXIT_STATUS_H

enum {
    EXIT_USAGE = 2,      /* a bad command line or configuration */
    EXIT_NO_BACKEND = 3, /* the backend that was asked for can't be opened */
};

#endif
