/* The wordings of each program that writes to a gNB's log. */
/* A pattern goes on past its last number where it can, so that a cut line can't shorten one. */
#include "client/cli/gnb_log/event.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define OAI_PREAMBLE "Initiating RA procedure with preamble {preamble},"

static const char *const oai_preamble[] = {
    "energy {energy} dB",
    "(I0 {noise_tenths}, thres {threshold_tenths})",
    "(I0 {noise} dB, thres {threshold} dB)",
    "delay {delay} start",
    NULL,
};

static const char *const oai_start[] = {"for RAPID {preamble}", "process index {process}", NULL};

static const struct gnb_wording oai[] = {
    /* From 2024.w14 */
    {"with preamble", "] {prach_frame}.{prach_slot} " OAI_PREAMBLE, GNB_EVENT_PREAMBLE,
     oai_preamble},
    {"ing RA proce",
     "{prach_frame}.{prach_slot} UE RA-RNTI {ra_rnti} TC-RNTI {rnti}:", GNB_EVENT_START, oai_start},
    {"ing RA proce", "TC-RNTI {rnti}:", GNB_EVENT_START, oai_start},
    {"cannot schedule Msg2", "TC-RNTI {rnti}: exceeded RA window", GNB_EVENT_NO_MSG2, NULL},
    {"Msg3 scheduled", "UE {rnti}: Msg3 scheduled at {frame}.{slot} (", GNB_EVENT_FIRST_SLOT,
     LIST("RBs {prbs}")},
    /* This "RA RNTI" is the TC-RNTI. The frame and slot before it run together, and aren't used. */
    {"retransmission of Msg3",
     "RA RNTI {rnti} CC_id {} Scheduling retransmission of Msg3 in ({frame},{slot})",
     GNB_EVENT_RETRANSMISSION, NULL},
    {"retransmission of Msg3",
     "RA RNTI {rnti} Cell ID {cell} Scheduling retransmission of Msg3 in ({frame},{slot})",
     GNB_EVENT_RETRANSMISSION, NULL},
    {"free CCE!", "UE {rnti} cannot find free CCE!", GNB_EVENT_NOT_GRANTED, NULL},
    {"received correctly", "{frame}.{slot} PUSCH with TC_RNTI 0x{rnti} received",
     GNB_EVENT_MSG3_RECEIVED, NULL},
    {"failed at state", "UE {rnti} RA failed at state", GNB_EVENT_MSG3_FAILED, NULL},
    {"CBRA procedure succ", "UE {rnti}: Received Ack of", GNB_EVENT_COMPLETED, NULL},
    {"Procedure failed", "UE {rnti}: RA Procedure failed", GNB_EVENT_GIVEN_UP, NULL},
    {"timer expired", "Resolution timer expired for UE 0x{rnti}", GNB_EVENT_GIVEN_UP, NULL},
    {"ignoring Msg", "No UE found with C-RNTI {rnti}, ignoring", GNB_EVENT_GIVEN_UP, NULL},
    {"Remove NR rnti", "Remove NR rnti 0x{rnti}", GNB_EVENT_REMOVED, NULL},

    /* From 2023 */
    {"with preamble", "Frame {prach_frame}, slot {prach_slot} " OAI_PREAMBLE, GNB_EVENT_PREAMBLE,
     oai_preamble},
    {"Activating Msg2",
     "Frame {prach_frame} Activating Msg2 generation in frame {}, slot {} using RA rnti {ra_rnti} "
     "SSB, new rnti {rnti} index {} RA index {process}",
     GNB_EVENT_START, NULL},
    {"Activating Msg2", "new rnti {rnti} index {} RA index {process}", GNB_EVENT_START, NULL},
    {"RA-Msg2 DCI, rnti", "DCI, rnti 0x{ra_rnti},", GNB_EVENT_MSG2_BEGUN, NULL},
    {"Msg3 slot", "Msg3 slot {slot}: current slot {} Msg3 frame {frame} k2", GNB_EVENT_FIRST_SLOT,
     NULL},
    {"RA state", "rnti {rnti} RA state 2", GNB_EVENT_MSG2_SENT, NULL},
    {"retransmission of Msg3",
     "Frame {now_frame}, Slot {now_slot} : CC_id {} Scheduling retransmission of Msg3 in "
     "({frame},{slot})",
     GNB_EVENT_RETRANSMISSION, NULL},
    {"free CCE for", "Msg3_retransmission(): cannot find free CCE for RA RNTI 0x{rnti}",
     GNB_EVENT_NOT_GRANTED, NULL},
    {"received correctly", "PUSCH with TC_RNTI 0x{rnti} received", GNB_EVENT_MSG3_RECEIVED, NULL},
    {"failed at state", "Random Access {process} failed at state", GNB_EVENT_MSG3_FAILED,
     LIST("(TC_RNTI {rnti}")},
    {"Procedure failed", "rnti 0x{rnti}) RA Procedure failed", GNB_EVENT_GIVEN_UP, NULL},
    {"timer expired", "Removing UE {rnti} because RA timer", GNB_EVENT_GIVEN_UP, NULL},
    {"rnti_to_remove[", "rnti_to_remove[{}] = 0x{rnti}", GNB_EVENT_REMOVED, NULL},
    /* The ends of "(rnti 0x43f7) CFRA procedure succeeded" and its kin. */
    {"RA procedure succ", "0x{rnti}) ", GNB_EVENT_COMPLETED, NULL},

    /* At level debug, after "PUSCH" or "PUSCH not" */
    {"detected in", "detected in {}.{} ({value},{value},{value_tenths})", GNB_EVENT_DTX_THRESHOLD,
     NULL},
    {0},
};

static const char *const ocudu_pusch[] = {
    "prb=[{first_prb}, {end_prb})",
    "crc=OK{flag}",
    "sinr={sinr}dB",
    "snr={sinr}dB",
    "epre={epre}dB",
    "rsrp={rsrp}dB",
    "t_align={timing}us",
    "cfo={frequency}Hz",
    NULL,
};

static const char *const ocudu_grant[] = {"rnti=0x{short_rnti} ", "rb=[{first_prb}..{end_prb})",
                                          NULL};

static const struct gnb_wording ocudu[] = {
    {"idx=", "idx={preamble} ta={delay}us", GNB_EVENT_PREAMBLE,
     LIST("detection_metric={metric}", "power_dB={energy}", "power={energy}dB")},
    {"prach(", "prach(ra-rnti=0x{ra_rnti} preamble={preamble} tc-rnti=0x{short_rnti})",
     GNB_EVENT_START, NULL},
    {"not transmit RAR", "ra-rnti=0x{ra_rnti}:", GNB_EVENT_NO_MSG2, NULL},
    {"UL: ue=", "UL: ue=", GNB_EVENT_GRANT, ocudu_grant},
    {"PUSCH: rnti", "PUSCH: rnti=0x{short_rnti} ", GNB_EVENT_PUSCH, ocudu_pusch},
    {"subPDUs", "UL rnti=0x{short_rnti} ", GNB_EVENT_PDU, NULL},
    {"Discarding UL HARQ", "rnti=0x{short_rnti} h_id=", GNB_EVENT_HARQ_ENDED, NULL},
    {"Discarding HARQ", "UL HARQ rnti=0x{short_rnti} ", GNB_EVENT_HARQ_ENDED, NULL},
    {"Discarding Msg3", "tc-rnti=0x{short_rnti}:", GNB_EVENT_HARQ_ENDED, NULL},
    {"ContentionResolutionTimer", "rnti=0x{short_rnti}: ra-Cont", GNB_EVENT_GIVEN_UP, NULL},
    {0},
};

static const char *const fallback[] = {"the fallback is off{flag}", NULL};

static const struct gnb_wording plugin[] = {
    {"] socket ", ", cell {name}, timeout ", GNB_EVENT_PLUGIN_START, NULL},
    {"] blocks: ", "by phyd", GNB_EVENT_PLUGIN_END, NULL},
    {"Msg3 rule", "Msg3 rule: {prbs} PRBs", GNB_EVENT_MSG3_RULE, NULL},
    {"Msg3 rule", "Msg3 rule: off", GNB_EVENT_MSG3_RULE, NULL},
    {"known from the MAC", "Msg3s are known from the MAC", GNB_EVENT_MSG3_KNOWN,
     LIST("capture is off{flag}")},
    {"relinked:", "PUSCH is received by phyd", GNB_EVENT_PUSCH_BY_PHYD,
     LIST("PRACH by phyd{flag}")},
    {"relinked:", "PRACH by phyd", GNB_EVENT_PRACH_BY_PHYD, NULL},
    {"was not captured", "Msg3 attempts was not captured", GNB_EVENT_IQ_LEFT_OUT, NULL},
    {"refused a block", "phyd refused a block", GNB_EVENT_REFUSAL, NULL},
    {"until it is there", "until it is there", GNB_EVENT_ABSENT, NULL},
    {"did not answer", "phyd did not answer within {value} us", GNB_EVENT_UNANSWERED, fallback},
    {"has gone", "phyd has gone", GNB_EVENT_DEAD, fallback},
    {"device fault", "phyd reports a device fault", GNB_EVENT_DEVICE_FAULT, fallback},
    {"is back after", "phyd is back after {value} s", GNB_EVENT_BACK, LIST("only slow{flag}")},
    {0},
};

static const struct gnb_wording untagged[] = {
    {"CMDLINE:", "CMDLINE:", GNB_EVENT_COMMAND_LINE,
     LIST("pusch_dtx_threshold{quotes}{value_tenths}")},

    /* At level debug, OCUDU goes on under a message's first line. */
    {"temp_crnti=", "preamble={preamble} ra-rnti=0x{ra_rnti} temp_crnti=0x{short_rnti} ",
     GNB_EVENT_START, NULL},
    {"- UE PUSCH:", "- UE PUSCH:", GNB_EVENT_GRANT, ocudu_grant},
    {"epre=", "epre={epre}dB", GNB_EVENT_MEASURES, NULL},
    {"rsrp=", "rsrp={rsrp}dB", GNB_EVENT_MEASURES, NULL},
    {"rsrp=[", "rsrp=[{rsrp}", GNB_EVENT_MEASURES, NULL},
    {"t_align=", "t_align={timing}us", GNB_EVENT_MEASURES, NULL},
    {"cfo=", "cfo={frequency}Hz", GNB_EVENT_MEASURES, NULL},
    {0},
};

const struct gnb_dialect gnb_dialects[] = {
    {.tags = LIST("[{word}] [{letter}]"),
     .wordings = ocudu,
     .stack = GNB_OCUDU,
     .lists = true,
     .heading = LIST("] [{now_frame}.{now_slot}]", "pci={cell}")},
    {.tags = LIST("[NR_MAC]", "[NR_PHY]", "[PHY]"), .wordings = oai, .stack = GNB_OAI},
    {.tags = LIST("[PHYD]"), .wordings = plugin, .stack = GNB_OAI},
    {0},
};

/* Only OCUDU has attempts in such lines. */
const struct gnb_dialect gnb_untagged = {.wordings = untagged, .stack = GNB_OCUDU};
