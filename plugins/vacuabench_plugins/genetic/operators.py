"""Selection, crossover and mutation. A genome is a uint8 row with one bit per element."""

import math

import vacuabench as vb


@vb.kernel
def select_parents(
    random: vb.Random, fitness: vb.Floats, alpha: float, parent_indices: vb.Ints
) -> None:
    """Draw parents by linear ranking.

    A tournament of two distinct individuals, which the fitter wins with probability α / (1 + α),
    gives exactly these weights without sorting.

    Args:
        random: The generator.
        fitness: The fitness of each individual.
        alpha: The weight of the best individual. The worst has weight 1.
        parent_indices: Receives the indices of the selected individuals.
    """
    population_size = len(fitness)
    win_probability = alpha / (1 + alpha)
    for index in range(len(parent_indices)):
        first = random.below(population_size)
        second = random.below(population_size - 1)
        # The arithmetic on booleans in this loop avoids unpredictable branches.
        second += second >= first
        is_first_selected = (fitness[first] > fitness[second]) == (
            random.uniform() < win_probability
        )
        parent_indices[index] = second + (first - second) * is_first_selected


@vb.kernel
def cross_parents(
    random: vb.Random, genomes: vb.Array, parent_indices: vb.Ints, children: vb.Array
) -> None:
    """Breed two children from each pair of parents, by one-point crossover at an interior point.

    Args:
        random: The generator.
        genomes: The population, one genome per row.
        parent_indices: One row of `genomes` per child. Consecutive entries form a pair. If their
            number is odd, the last pairs with the first and has one child.
        children: Receives the children, one per row.
    """
    genome_length = genomes.shape[1]
    for index in range(0, len(children), 2):
        first_parent = genomes[parent_indices[index]]
        second_parent = genomes[parent_indices[(index + 1) % len(parent_indices)]]
        crossover_point = 1 + random.below(max(1, genome_length - 1))
        _splice_genomes(first_parent, second_parent, crossover_point, children[index])
        if index + 1 < len(children):
            _splice_genomes(second_parent, first_parent, crossover_point, children[index + 1])


@vb.kernel(inline=True)
def _splice_genomes(head: vb.Array, tail: vb.Array, crossover_point: int, child: vb.Array) -> None:
    """Write `head[:crossover_point]` and then `tail[crossover_point:]` into `child`."""
    for index in range(len(child)):
        head_mask = -(index < crossover_point)  # A mask lets the loop vectorise.
        child[index] = tail[index] ^ ((head[index] ^ tail[index]) & head_mask)


@vb.kernel
def mutate_genomes(random: vb.Random, genomes: vb.Array, rate: float) -> None:
    """Flip each bit of `genomes` with probability `rate`, by drawing the geometric gaps."""
    if rate == 0:
        return
    genome_length = genomes.shape[1]
    log_keep_probability = math.log1p(-rate)
    flat_index = -1.0  # A float, because a gap can exceed int64 at a tiny rate.
    while True:
        if rate < 1:
            flat_index += 1 + math.log1p(-random.uniform()) // log_keep_probability
        else:
            flat_index += 1
        if flat_index >= genomes.size:
            return
        genomes[int(flat_index) // genome_length, int(flat_index) % genome_length] ^= 1
