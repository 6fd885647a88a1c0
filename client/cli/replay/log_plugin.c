#include "client/cli/replay/log_plugin.h"

#include <inttypes.h>
#include <math.h>

#include "client/cli/report.h"

enum {
    DEFAULT_RULE_PRBS = 8
};

#define WHY_SLOW                                                                                   \
    "what stopped or loaded the daemon (phyctl status, and its log), give it a core of its own, "  \
    "or raise the plugin's timeout_us"
#define WHY_DEAD "why the daemon ended (journalctl -u phyd, dmesg), and run it under systemd"

static const struct {
    const char *state, *advice;
} outages[] = {
    [GNB_OUTAGE_UNKNOWN] = {"away", "The log's earlier [PHYD] lines say whether the daemon was "
                                    "dead or slow."},
    [GNB_OUTAGE_ABSENT] = {"absent",
                           "Start the daemon before the gNB, and check the plugin's socket and "
                           "its permissions; that line of the log has the error."},
    [GNB_OUTAGE_UNANSWERED] = {"not answering",
                               "Find " WHY_SLOW ". If it was killed instead, find " WHY_DEAD "."},
    [GNB_OUTAGE_SLOW] = {"alive but too slow", "Find " WHY_SLOW "."},
    [GNB_OUTAGE_DEAD] = {"dead", "Find " WHY_DEAD ", which restarts it."},
    [GNB_OUTAGE_DEVICE_FAULT] = {"out with a device fault",
                                 "Look for GPU errors in the daemon's log and in dmesg, and use "
                                 "phyd --backend cpu meanwhile."},
};

void log_tell_outage(const struct log_case *item, struct log_words *words)
{
    const struct gnb_outage *outage = item->outage;
    char length[64] = ", and not that it came back", timeout[64] = "";
    if (!isnan(outage->seconds))
        snprintf(length, sizeof length, " for %.3f s", outage->seconds);
    if (!isnan(outage->timeout_us))
        snprintf(timeout, sizeof timeout, " It had %.0f us to answer.", outage->timeout_us);
    add_sentence(words->evidence,
                 "The plugin's lines, from line %" PRIu64
                 ", show that phyd was %s at this time%s.%s",
                 outage->line, outages[outage->kind].state, length, timeout);
    add_sentence(words->advice, "%s", outages[outage->kind].advice);
    if (gnb_msg3_was_received(item->attempt))
        return;

    if (outage->fallback_off) {
        add_sentence(words->evidence, "The fallback is off, so every block failed meanwhile.");
        add_sentence(words->advice,
                     "With the plugin's fallback = on, the cell outlives an outage.");
        return;
    }
    add_sentence(words->evidence,
                 "%s in the gNB meanwhile, so the outage explains why there is no capture, and may "
                 "not be why Msg3 failed.",
                 outage->kind == GNB_OUTAGE_UNKNOWN ? "The plugin's fallback, if it is on, decoded"
                                                    : "The plugin's fallback decoded");
    add_sentence(words->advice,
                 "If attempts fail with the daemon back as well, their verdicts give the cause.");
}

void log_advise_on_slowness(json_t *advice)
{
    add_sentence(advice, "%s", outages[GNB_OUTAGE_SLOW].advice);
}

void log_tell_rule(const struct log_case *item, struct log_words *words)
{
    int prbs = item->attempt->prbs;
    if (item->run->rule_prbs == 0)
        add_sentence(words->evidence, "The plugin's Msg3 rule is off, so no Msg3 is urgent.");
    else
        add_sentence(words->evidence,
                     "The log gives Msg3 %d PRBs, but the plugin's Msg3 rule looks for %d, so it "
                     "did not mark Msg3 as urgent.",
                     prbs, item->run->rule_prbs);
    if (prbs == GNB_ABSENT)
        add_sentence(words->advice, "Set prbs under [msg3] in the plugin's oai.conf to the larger "
                                    "of 8 and the gNB's min_grant_prb, and restart the gNB.");
    else
        add_sentence(words->advice,
                     "Set prbs = %d under [msg3] in the plugin's oai.conf, or "
                     "PHYD_OAI_MSG3_PRBS=%d, and restart the gNB.",
                     prbs, prbs);
}

void log_advise_on_plugin(const struct log_case *item, json_t *advice)
{
    const struct gnb_run *run = item->run;
    int prbs = item->attempt->prbs;
    if (run->had_refusal)
        add_sentence(advice, "The plugin logs that phyd refused a block, which the fallback then "
                             "decoded; that may have been this Msg3.");
    if (run->knows_msg3)
        return;
    if (run->rule_prbs == GNB_ABSENT && prbs != GNB_ABSENT && prbs != DEFAULT_RULE_PRBS)
        json_array_insert_new(
            advice, 0,
            json_sprintf("The log gives Msg3 %d PRBs, and by default the plugin's Msg3 rule looks "
                         "for %d. Check that prbs = %d under [msg3] in its oai.conf.",
                         prbs, DEFAULT_RULE_PRBS, prbs));
    else if (run->rule_prbs == GNB_ABSENT || prbs == GNB_ABSENT)
        add_sentence(advice, "The plugin's Msg3 rule ([msg3] prbs and max_mcs) may not have marked "
                             "it as urgent; the plugin for OAI of 2023 marks nothing.");
    else if (gnb_msg3_was_received(item->attempt) || run->dtx_threshold_db < 0)
        add_sentence(advice,
                     "The PRBs fit the plugin's Msg3 rule, so its [msg3] max_mcs may be too low.");
    if (!run->client)
        add_sentence(advice, "The log lacks the plugin's first lines. If it lacks its standard "
                             "error, it also hides whether the fallback decoded Msg3 in the gNB.");
}
