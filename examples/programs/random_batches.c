/* Random search in batches: the pattern for a genetic algorithm or a neural sampler.
 *
 *     cc -O2 -o random_batches random_batches.c
 *     vacuabench run -p monad -s ./random_batches --evals 1e6
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_SIZE = 256, MAX_ENTRY_LENGTH = 7 };

static uint64_t random_state;

/* Return an integer in [0, bound) from Knuth's linear congruential generator. */
static long draw_below(long bound) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (long)((random_state >> 32) * (uint64_t)bound >> 32);
}

/* Return the next line. The end of the input is the end of the run. */
static char *read_line(void) {
    static char *line;
    static size_t capacity;
    if (getline(&line, &capacity, stdin) < 0) exit(0);
    return line;
}

static long *parse_integers(char *text, long count) {
    long *integers = malloc((size_t)count * sizeof *integers);
    for (long index = 0; index < count; index++) integers[index] = strtol(text, &text, 10);
    return integers;
}

/* Write a space and an integer, and return the end. printf would cost more than the evaluation. */
static char *write_entry(char *text, long entry) {
    long magnitude = labs(entry);
    *text++ = ' ';
    *text = '-';
    text += entry < 0;
    for (long rest = magnitude; rest >= 10; rest /= 10) text++;
    char *end = text + 1;
    do *text-- = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    return end;
}

int main(void) {
    long dimension = 0, step = 1, *low = NULL, *high = NULL;
    char *line;
    while (strcmp(line = read_line(), "start\n") != 0) {
        sscanf(line, "seed %" SCNu64, &random_state);
        sscanf(line, "dimension %ld", &dimension);
        sscanf(line, "step %ld", &step);
        if (strncmp(line, "low ", 4) == 0) low = parse_integers(line + 4, dimension);
        if (strncmp(line, "high ", 5) == 0) high = parse_integers(line + 5, dimension);
    }
    char *requests = malloc(BATCH_SIZE * (sizeof "evaluate" + (size_t)dimension * MAX_ENTRY_LENGTH));
    for (;;) {
        char *end = requests;
        for (int row = 0; row < BATCH_SIZE; row++) {
            end = stpcpy(end, "evaluate");
            for (long index = 0; index < dimension; index++) {
                long level_count = ((high[index] - low[index]) >> (step - 1)) + 1;
                end = write_entry(end, low[index] + step * draw_below(level_count));
            }
            *end++ = '\n';
        }
        fwrite(requests, 1, (size_t)(end - requests), stdout);
        fflush(stdout);
        /* Each answer is a value and a class. Random search has no use for them. */
        for (int row = 0; row < BATCH_SIZE; row++) read_line();
    }
}
