import cv2
import numpy as np
import pytest
import scipy.stats
import skimage.morphology
from sklearn import metrics as reference

from edgeretina.evaluation.metrics import (
    Curves,
    bootstrap_interval,
    centreline_dice,
    class_means,
    count_confusion,
    count_levels,
    mask_figures,
    roc_auc,
    temporal_iou,
)
from edgeretina.measuring.skeleton import skeleton


def blobs(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((90, 120)), (0, 0), 1 + seed)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_scikit_learn(seed):
    probability, region = blobs(seed), blobs(5) > 90
    found, truth = probability > 140, probability // 2 + blobs(seed + 1) // 2 > 150
    pair, ranked = (truth[region], found[region]), (truth[region], probability[region])
    sensitivity, specificity = reference.recall_score(*pair), reference.recall_score(*pair, pos_label=0)
    figures = mask_figures(found, truth, region)
    del figures["cl_dice"]
    assert figures == pytest.approx(
        {
            "dice": reference.f1_score(*pair),
            "iou": reference.jaccard_score(*pair),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": reference.precision_score(*pair),
            "accuracy": reference.accuracy_score(*pair),
            "mcc": reference.matthews_corrcoef(*pair),
            "g_mean": scipy.stats.gmean([sensitivity, specificity]),
        }
    )
    curves = Curves.of(count_levels(probability, truth, region))
    assert curves.roc_auc == pytest.approx(reference.roc_auc_score(*ranked))
    assert curves.pr_auc == pytest.approx(reference.average_precision_score(*ranked))


def test_an_empty_label_has_no_curves_and_no_undefined_figure():
    empty = np.zeros((4, 4), bool)
    assert Curves.of(count_levels(empty.astype(np.uint8), empty, ~empty)) is None
    assert {name for name, value in mask_figures(empty, empty, ~empty).items() if value} == {"specificity", "accuracy"}


@pytest.mark.parametrize("seed", range(3))
def test_skeleton_agrees_with_scikit_image(seed):
    mask = blobs(seed) > 120
    assert np.array_equal(skeleton(mask), skimage.morphology.thin(mask))


def test_centreline_dice_counts_length_and_not_width():
    truth, found = np.zeros((2, 40, 400), bool)
    truth[5:12] = truth[30] = found[7:10] = True
    assert centreline_dice(found, truth, np.ones_like(truth)) == pytest.approx(2 / 3, abs=0.01)


def test_the_interval_agrees_with_scipy_and_draws_subjects_whole():
    values = np.random.default_rng(1).normal(0.8, 0.05, 30).tolist()
    subjects = [str(number) for number in range(30)]
    expected = scipy.stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap_interval(values, subjects) == pytest.approx(tuple(expected), abs=0.002)
    assert bootstrap_interval(values * 2, subjects * 2) == pytest.approx(bootstrap_interval(values, subjects))
    assert bootstrap_interval(values, ["one"] * 30) is None


def test_class_means_and_roc_auc_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.choice(np.uint8([0, 0, 0, 1, 2, 8]), 500)
    found = np.where(random.random(500) < 0.6, truth, random.permutation(truth))
    means = class_means(count_confusion(found, truth, 9))
    for name, score in {
        "mIoU": reference.jaccard_score,
        "mAcc": reference.recall_score,
        "mFscore": reference.f1_score,
    }.items():
        assert means[name] == pytest.approx(score(truth, found, average="macro"))
    assert roc_auc(found / 3, truth > 0) == pytest.approx(reference.roc_auc_score(truth > 0, found))
    assert roc_auc([0.1, 0.4], [True, True]) is None


@pytest.mark.parametrize(
    ("found", "overlap"),
    [([(10, 20), (30, 40)], 1), ([], 0), ([(20, 30)], 0), ([(0, 40)], 0.5), ([(10, 15), (12, 20)], 0.5)],
)
def test_temporal_iou_counts_frames(found, overlap):
    assert temporal_iou(found, [(10, 20), (30, 40)]) == overlap
