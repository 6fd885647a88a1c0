#ifndef KERNELS_GPU_LINE_H
#define KERNELS_GPU_LINE_H

enum {
    /* The bus carries whole, aligned lines best. To change a part of one, the host must fetch it.
     */
    BUS_LINE_BYTES = 128
};

#endif
