#include "kernels/ldpc/work.h"
#include "kernels/worker/queue.h"

unsigned gpu_queue_work(struct gpu_queue *queue, const struct ldpc_work *work, unsigned parts,
                        struct gpu_sharing sharing)
{
    bool decodes = ldpc_work_decodes(work);
    uint32_t payload_bits =
        decodes ? 0 : 8 * ldpc_work_encode_task(work, parts - 1).transport_bytes;
    unsigned orders = 0;
    for (unsigned part = 0; part < parts;) {
        struct ldpc_run run = ldpc_work_run_from(work, part);
        if (decodes) {
            struct ldpc_decode_task task = ldpc_work_decode_task(work, part);
            orders += gpu_queue_decodes(queue, &task, run, sharing);
        } else {
            struct ldpc_encode_task task = ldpc_work_encode_task(work, part);
            orders += gpu_queue_encodes(queue, &task, run, payload_bits, sharing);
        }
        part += run.count;
    }
    return orders;
}
