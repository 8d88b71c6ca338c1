/* Simulated annealing with restarts, as a program that vacuabench runs as a searcher.
 *
 *     cc -O2 -o anneal anneal.c -lm
 *     vacuabench run -p monad -s ./anneal --evals 1e5
 *
 * anneal.py uses the same random numbers, and gives the same run.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_PER_RESTART = 5000 };
static const double INITIAL_TEMPERATURE = 0.5;
static const double COOLING_FACTOR = 0.9997;

static uint64_t random_state;

/* Return a number in [0, 1) from Knuth's linear congruential generator. */
static double draw_uniform(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (double)(random_state >> 11) * 0x1p-53;
}

/* Flush the requests, and return the next line. The end of the input is the end of the run. */
static const char *read_line(void) {
    static char *line;
    static size_t capacity;
    fflush(stdout);
    if (getline(&line, &capacity, stdin) < 0) exit(0);
    return line;
}

int main(void) {
    int64_t move_count = 0;
    const char *line;
    while (strcmp(line = read_line(), "start\n") != 0) {
        sscanf(line, "seed %" SCNu64, &random_state);
        sscanf(line, "moves %" SCNd64, &move_count);
    }
    for (;;) {
        printf("draw\n");
        const char *state = read_line();
        printf("jump %sevaluate %s", state, state);
        double value = strtod(read_line(), NULL);
        double temperature = INITIAL_TEMPERATURE;
        for (int step = 0; step < STEPS_PER_RESTART;) {
            int64_t move = (int64_t)(draw_uniform() * (double)move_count);
            printf("peek %" PRId64 "\n", move);
            const char *answer = read_line();
            if (strcmp(answer, "none\n") == 0) continue;
            double proposed_value = strtod(answer, NULL);
            if (proposed_value - value >= temperature * log(1 - draw_uniform())) {
                printf("commit %" PRId64 "\n", move);
                value = proposed_value;
            }
            temperature *= COOLING_FACTOR;
            step++;
        }
        printf("log final_value %.17g\n", value);
    }
}
