/* The names that a later OAI looks for, in libldpc_phyd2023.so. Without them its loader would say
 * only that a symbol is missing. */
#include "client/oai/abi.h"
#include "client/oai/plugin.h"

static _Noreturn void refuse(void)
{
    plugin_refuse("this OAI has the slot interface; for " OAI2025_RELEASES
                  " use --loader.ldpc.shlibversion _phyd; for a later OAI, " LAYOUT_REMEDY);
}

int32_t nrLDPC_coding_init(void)
{
    refuse();
}

int32_t nrLDPC_coding_shutdown(void)
{
    return 0;
}

int32_t nrLDPC_coding_decoder(void *call)
{
    (void)call;
    refuse();
}

int32_t nrLDPC_coding_encoder(void *call)
{
    (void)call;
    refuse();
}
