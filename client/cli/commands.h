/* Each takes the arguments from its own name on, and returns an enum exit_status. */
#ifndef CLIENT_CLI_COMMANDS_H
#define CLIENT_CLI_COMMANDS_H

int command_beamform(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_bler(int argc, char **argv);
int command_convolve(int argc, char **argv);
int command_decode(int argc, char **argv);
int command_demo(int argc, char **argv);
int command_encode(int argc, char **argv);
int command_fft(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_ofdm(int argc, char **argv);
int command_prach(int argc, char **argv);
int command_pusch(int argc, char **argv);
int command_record(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_selftest(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);
int command_wave(int argc, char **argv);

#endif
