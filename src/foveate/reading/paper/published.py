"""The paper's figures, from all 24 readers."""

# Table 2: relevant and irrelevant paragraphs.
COUNTS = {
    ("g-rel", "agree"): (86, 95),
    ("g-rel", "topical"): (20, 76),
    ("g-rel", "all"): (107, 181),
    ("GoogleNQ", "agree"): (248, 1190),
    ("GoogleNQ", "all"): (450, 1230),
}
# Tables 3 and 4: F1, ROC AUC, balanced accuracy, TPR and FPR, for RF, RF* and SVC*.
SCORES = {
    ("g-rel", "agree"): (
        (0.674, 0.748, 0.680, 0.694, 0.333),
        (0.677, 0.747, 0.689, 0.688, 0.317),
        (0.702, 0.787, 0.683, 0.782, 0.417),
    ),
    ("g-rel", "topical"): (
        (0.119, 0.546, 0.527, 0.100, 0.047),
        (0.247, 0.528, 0.518, 0.250, 0.213),
        (0.270, 0.460, 0.509, 0.325, 0.307),
    ),
    ("g-rel", "all"): (
        (0.458, 0.650, 0.594, 0.405, 0.217),
        (0.495, 0.652, 0.594, 0.505, 0.317),
        (0.506, 0.652, 0.605, 0.510, 0.300),
    ),
    ("GoogleNQ", "agree"): (
        (0.052, 0.540, 0.502, 0.030, 0.027),
        (0.246, 0.543, 0.543, 0.278, 0.229),
        (0.297, 0.563, 0.540, 0.467, 0.388),
    ),
    ("GoogleNQ", "all"): (
        (0.189, 0.552, 0.517, 0.129, 0.095),
        (0.331, 0.552, 0.527, 0.343, 0.289),
        (0.428, 0.596, 0.570, 0.552, 0.412),
    ),
}
# Section 3.5.3: Fleiss' kappa, and the mean and deviation of Cohen's.
KAPPAS = {"g-rel": (0.641, 0.769, 0.197), "GoogleNQ": (0.576, 0.594, 0.126)}
# Section 5.1: one feature for each cluster.
REPRESENTATIVES = (
    "fixn_dur_avg",
    "scan_speed_h",
    "scan_speed_v",
    "scan_distance_v",
    "scan_distance_h",
    "hull_area_per_time",
)
