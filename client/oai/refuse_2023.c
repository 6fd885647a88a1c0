/* The names that OAI 2023 looks for, in the libraries that are not for it. Without them its loader
 * would say only that a symbol is missing. */
#include "client/oai/abi.h"
#include "client/oai/plugin.h"

OAI_EXPORT void nrLDPC_initcall(void);
OAI_EXPORT void nrLDPC_decod(void);
OAI_EXPORT void nrLDPC_encod(void);

/* That OAI ignores these functions' results, and would take untouched zeros for a block. */
static void refuse(void)
{
    plugin_refuse("this OAI has the 2023 interface; use --loader.ldpc.shlibversion _phyd2023");
}

void nrLDPC_initcall(void)
{
    refuse();
}

void nrLDPC_decod(void)
{
    refuse();
}

void nrLDPC_encod(void)
{
    refuse();
}
