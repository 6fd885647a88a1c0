#include "test/support/child.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "test/support/probe.h"

pid_t child_start(void (*run)(void *argument), void *argument)
{
    fflush(NULL);
    pid_t child = fork();
    assert_return_code(child, errno);
    if (child > 0)
        return child;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    closefrom(STDERR_FILENO + 1);
    /* Else a failure would go on to the next test, in this copy of the runner. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setvbuf(stdout, NULL, _IONBF, 0);
    run(argument);
    _exit(EXIT_SUCCESS);
}

int child_wait(pid_t child)
{
    int status;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    return status;
}

void *child_shared_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}
