#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"

static const struct command_help help = {
    .usage = "--occasion OCCASION.json IQ",
    .text = "Find the preambles in a PRACH occasion.",
    .has_local = true,
};

int command_prach(int argc, char **argv)
{
    options_parse(&help, argc, argv);
    return bad_input("this build has no PRACH detector");
}
