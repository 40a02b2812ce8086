"""The parts of the evidence from embeddings, each against its definition."""

import numpy as np
import pytest

from searchnb.methods.meaning.boundaries import fit_boundaries
from searchnb.methods.meaning.calibration import Calibration, calibrate, softmax
from searchnb.methods.meaning.evidence import Classes, ClassEvidence
from searchnb.methods.meaning.means import Space
from searchnb.methods.meaning.neighbours import fair_share
from searchnb.methods.meaning.weights import one_label_weights, priors_for
from searchnb.vectors.encoder import named_encoder
from searchnb.vectors.scaling import UNIT, unit


def test_the_evidence_is_linear_discriminant_analysis_and_cosines():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.metrics.pairwise import cosine_similarity

    chance, classes = np.random.default_rng(0), np.arange(30_000) % 3
    points = (chance.normal(size=(30_000, 4)) + np.eye(4)[classes]) @ chance.normal(size=(4, 4))
    points += chance.normal(size=points.shape)
    sums = np.array([points[classes == c].sum(axis=0) for c in range(3)])
    space, names = Space.fit(points, classes), np.eye(4)[:3]
    evidence = ClassEvidence(Classes(np.bincount(classes), sums * UNIT, names), space).evidence
    by_means, angles, by_names = evidence.scores(points[:50]).swapaxes(0, 1)
    expected = LinearDiscriminantAnalysis().fit(points, classes).decision_function(points[:50])
    assert np.allclose(np.diff(by_means), np.diff(expected), atol=0.02)
    centred = points[:50] - points.mean(axis=0)
    means = sums / 10_000 - points.mean(axis=0)
    assert np.allclose(angles, 100 * cosine_similarity(centred, means), atol=0.01)
    assert np.allclose(by_names, 100 * cosine_similarity(centred, names), atol=0.01)


def test_boundaries_are_a_logistic_regression_that_follows_the_means():
    from sklearn.linear_model import LogisticRegression

    chance, classes = np.random.default_rng(0), np.arange(900) % 3
    points = unit(chance.exponential(size=(900, 12)) ** 2 + 2 * np.eye(12)[classes])
    means = np.array([points[classes == c].mean(axis=0) for c in range(3)])
    points, means = points - means.mean(axis=0), means - means.mean(axis=0)
    matrix = fit_boundaries(points, classes, means)
    expected = LogisticRegression(alpha=0.02, fit_intercept=False, tol=1e-8).fit(points, classes)
    found = softmax(points @ (means @ matrix).T)
    assert np.abs(found - expected.predict_proba(points)).max() < 0.02
    assert not fit_boundaries(points[:30], classes[:30], means).any()


@pytest.mark.parametrize(("texts", "against"), [(300, False), (4000, True)])
def test_with_many_texts_the_angles_cancel_what_misleads_the_means(texts, against):
    chance, classes = np.random.default_rng(0), np.arange(texts) % 3
    truth = np.eye(3, dtype=bool)[classes]
    words, noise, angles, names = chance.normal(size=(4, texts, 3)) * [[[1]], [[5]], [[20]], [[1]]]
    kinds = [10 * truth + noise + angles, angles, names]
    priors = priors_for([kinds], [300], truth, False)
    evidence = np.stack([words, 0 * words, *kinds], axis=2)
    weights = one_label_weights(evidence, np.zeros(truth.shape), classes, priors)
    assert (weights[3] < -0.5 * weights[2] < 0) if against else weights[3] == 0


def test_a_small_class_keeps_all_its_neighbours():
    assert fair_share(np.array([1, 0, 1, 1, 2, 1, 2, 2]), 5).tolist() == [1, 0, 2, 4, 6]


def test_calibration_holds_and_changes_no_answer():
    chance = np.random.default_rng(0)
    truth = chance.integers(20, size=8000)
    scores = 2 * 3 * (chance.normal(size=(8000, 20)) + 3 * np.eye(20)[truth])  # twice too sure
    scores[:, 19] = np.where(truth == 19, scores[:, 19], -np.inf)
    shares = softmax(calibrate(scores, truth, with_floor=True).apply(scores))
    assert np.array_equal(shares.argmax(axis=1), scores.argmax(axis=1))
    assert not shares[truth != 19, 19].any()
    assert shares.max(axis=1).mean() == pytest.approx((scores.argmax(1) == truth).mean(), abs=0.03)
    # Both lead the second class by as much, but only one stands out from them all.
    pair = np.array([[8] + [0] * 19, [8, 0] + [-30] * 18], float)
    strange, typical = softmax(Calibration(floor=10).apply(pair))[:, 0]
    assert strange < 0.3 < 0.99 < typical


def test_an_encoder_gives_its_output_and_then_an_inner_layer(tmp_path):
    library = pytest.importorskip("sentence_transformers", reason="the `encoder` extra is missing")
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"甲乙丙丁"]
    tokenizer = BertTokenizer(vocab={word: n for n, word in enumerate(words)})
    sizes = {"hidden_size": 8, "num_hidden_layers": 6, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = BertModel(BertConfig(vocab_size=9, initializer_range=0.5, **sizes)).eval()
    for part in tokenizer, model:
        part.save_pretrained(tmp_path)
    texts = ["甲乙丙丁甲", "丁"]  # one is padded
    encoder = named_encoder(str(tmp_path))
    assert (encoder.embedding.dimensions, encoder.embedding.inner) == (16, 8)
    outputs = library.SentenceTransformer(str(tmp_path)).encode(texts, normalize_embeddings=True)
    for text, output, found in zip(texts, outputs, encoder.encode(texts), strict=True):
        layers = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        inner = layers.hidden_states[2][0].mean(dim=0).detach().numpy()
        expected = np.append(output, 1.5 * inner / np.linalg.norm(inner))
        assert np.allclose(found, expected / np.linalg.norm(expected), atol=1e-5)
