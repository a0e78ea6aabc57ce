"""Which `fourfold explain` topic teaches the idea behind a finding."""

TOPICS = {
    "accuracy_below_baseline": "prevalence",
    "curves_cross": "threshold",
    "development_overlap": "optimism",
    "downsampling": "calibration",
    "few_clusters": "resampling",
    "miscalibrated": "calibration",
    "no_better_than_default": "threshold",
    "not_probabilities": "calibration",
    "optimism_unreliable": "resampling",
    "rare_outcome": "prevalence",
    "separation": "losses",
    "skewed_kappa": "prevalence",
    "tie_at_capacity": "threshold",
}
