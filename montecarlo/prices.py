"""What simulation costs. `python benchmarks/estimates.py` sets these beside real times."""

# Nanoseconds for one run's pull, beside what its rule declares.
LAYER_NS = 0.2
UNROLLED_ACT_NS, LOOPED_ACT_NS = 0.7, 12  # for each arm, in a layer that changes chances
TRUSTED_ACT_SHARE = 0.2  # of those, with few arms; such layers do little, and are not checked
PLAIN_NS, PLAIN_LAYER_NS, PLAIN_ARM_NS = 150, 50, 30
FLOATS_NS, EXACT_ARM_NS = 400, 3000  # where the plain path asks the rule
CHOOSING_NS = 2  # when every arm is scored, beside the scores
CHUNKED_SHARE = 0.55  # of that scoring, when arms are taken in chunks

BETA_DRAW_SECONDS = 2e-8  # for each arm's mean in a run
SKIPPING_STEP_NS, SKIPPING_SCORES = 75, 3  # a score costs more alone than in a vector
