#include "kernels/ldpc/selftest_answers.h"

// clang-format off
const struct ldpc_selftest_answer ldpc_selftest_answers[LDPC_SELFTEST_FAST_CASES / 2] = {
    /* Base graph 1 */
    {0xc94f9b17,  7, 26}, {0x8e88354f,  0,  3}, {0x29f9f632,  2,  6}, {0xad8fdc9e,  2,  5},
    {0xf89dbe0f,  4,  3}, {0x88c66baa,  1, 13}, {0x6ff38309,  0,  5}, {0x5c986802,  0,  6},
    {0x1f98530e,  0,  3}, {0xa923c04b,  0,  6}, {0x39d30603,  0,  5}, {0xba62fc9a,  2,  3},
    {0x635195a6,  0,  4}, {0x28b82060,  0,  3}, {0x6831d9c6,  0,  3}, {0x8f9d1231,  4,  4},
    {0xaa9ecd4a,  0,  4}, {0x47d84555,  0,  4}, {0x1592173b,  0,  4}, {0xdf1c9154,  0,  3},
    {0x2dd86c9d,  0,  3}, {0xc9b38f05,  0,  3}, {0xf1966b5f,  0,  5}, {0x9abe6ac7,  7,  3},
    {0x2708285e,  0,  4}, {0x6f89ac76,  0,  4}, {0x89f38f8c,  0,  6}, {0x4e7969e9,  0,  3},
    {0x1cd6645e,  0,  4}, {0xe26bf714,  0,  5}, {0x7ea3be94,  0,  5}, {0x1aa2cf2e,  0,  3},
    {0xed12a9c5,  0,  4}, {0x991eae87,  0,  6}, {0x05783af4,  0,  5}, {0x2c82799b,  2,  3},
    {0x5cded6a9,  0,  4}, {0xc3f1f23b,  0,  5}, {0x93267070,  0,  4}, {0x1ee842b8,  0,  3},
    {0x39877e3b,  0,  4}, {0x20658ff3,  0,  4}, {0x6a0b19f0,  0,  6}, {0x6b9c60ae,  0,  3},
    {0xe61fef7a,  0,  5}, {0xc8f28534,  0,  5}, {0xc0d4d2ee,  0,  5}, {0xdfac9860,  0,  3},
    {0x7f16ba57,  0,  5}, {0xfbe20ff9,  0,  5}, {0xa445ce39,  0,  4},
    /* Base graph 2 */
    {0x5da47fb4,  8,  3}, {0xd8f5bd1a,  2,  3}, {0x2ccb55e3,  2,  3}, {0xdfc9bd6c,  2,  4},
    {0xb3ba7b58,  1,  3}, {0xaad84c03,  0,  4}, {0xe55a6bef,  0,  5}, {0xa24c4207,  0,  6},
    {0x21c191d3,  2,  6}, {0xff4b94ab,  0,  3}, {0xb28aea8e,  0,  3}, {0xbdfb3a66,  0,  3},
    {0x3a9d056a,  0,  4}, {0xfddded38,  0,  3}, {0xa6a51ad9,  0,  4}, {0xdb4821c0,  1,  3},
    {0x4828f40f,  0,  5}, {0x684935e8,  0,  3}, {0x264f580f,  0,  4}, {0xc95a5c83,  0,  7},
    {0x178dab1b,  1,  3}, {0x70f32813,  1,  3}, {0x747f8a4a,  0,  4}, {0x90e11ed1,  0,  6},
    {0x622a0a62,  0,  4}, {0x026c8b7b,  2,  3}, {0x1350802a,  0,  7}, {0xbc99b4ec,  0,  5},
    {0x55e3603e,  0,  3}, {0xc57444fd,  0,  3}, {0x354b490f,  0,  7}, {0xeed42ae2,  0,  4},
    {0xa7a7ee5b,  0,  4}, {0xcde2f161,  0,  4}, {0x9d08e3fc,  0,  4}, {0xb2b423ba,  0,  4},
    {0x294e857e,  0,  6}, {0x99af4b7e,  0,  8}, {0x1c5a1664,  0,  4}, {0x2d05194e,  0,  3},
    {0x6e487681,  0,  5}, {0xe064226b,  0,  4}, {0x4f8087ee,  0,  4}, {0x6948075a,  0,  3},
    {0x971859d7,  0,  8}, {0xfd8d32e0,  0,  5}, {0x7deb37e2,  0,  3}, {0x90c86eb2,  0,  5},
    {0x5f4b7d8a,  0,  5}, {0xe6dfcf74,  0,  3}, {0xd4da7d65,  0,  3},
};

const struct ldpc_selftest_deep_answer ldpc_selftest_deep_answers[LDPC_SELFTEST_DEEP_CASES] = {
    {116, 40}, {199, 69}, {117, 70}, {301, 69}, {58, 41}, {115, 53}, {255, 67}, {86, 64},
};
// clang-format on
