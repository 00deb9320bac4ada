from dataclasses import replace

import numpy as np
import pytest

from acinus.errors import AcinusError
from acinus.retrieval import report, storage, training
from acinus.retrieval.cases import Verdicts, patient_folds
from acinus.retrieval.criteria import BENIGN, NOT_SCORED, score_rows
from acinus.retrieval.evaluation import Trial
from acinus.retrieval.expectation import certain
from acinus.retrieval.explanation import Agreement, agreement, measured_likeness, suggest
from acinus.retrieval.model import Method
from acinus.retrieval.predictor import Ridge
from acinus.retrieval.search import search
from acinus.retrieval.space import FOREIGN, Space
from acinus.retrieval.training import TooFewCases, check_enough, train, untrained
from acinus.synthetic.references import reference_cases

LIBRARY, QUERIES = reference_cases(90, embedding_width=20), reference_cases(40, seed=2, embedding_width=20)


@pytest.fixture(scope="module")
def model():
    return train(LIBRARY)


def asked(model, library=LIBRARY, queries=QUERIES):
    trial = Trial()
    trial.ask(model, library, queries)
    return trial


def find(model, query=0, **options):
    return search(model, model.queries(QUERIES.features[[query]])[0], model.references(LIBRARY), **options)


def test_training_beats_nearest_neighbours_which_beat_chance(model):
    trained, neighbours = asked(model), asked(untrained(LIBRARY))
    assert trained.ndcg().mean() > neighbours.ndcg().mean() > 1.5 * trained.chance_ndcg().mean()
    error, coverage = trained.estimate_error()
    assert error < 0.8
    assert 0.65 < coverage < 0.92


def test_papers_method_uses_selected_morphology_alone():
    paper = train(LIBRARY[:30], method=Method.PAPER)
    trial = asked(paper, LIBRARY[:30], replace(QUERIES, features=QUERIES.features.without_embedding()))
    assert trial.ndcg().mean() > 1.25 * trial.chance_ndcg().mean()
    assert len(report.selected_features(paper, trial)) == len(paper.selected) > 0


def test_shuffled_scores_leave_nothing_to_learn():
    shuffled = replace(LIBRARY, scores=np.random.default_rng(0).permutation(LIBRARY.scores))
    model = train(shuffled)
    blind = replace(QUERIES, features=QUERIES.features[np.roll(np.arange(40), 1)])
    assert asked(model, shuffled).ndcg().mean() == pytest.approx(
        asked(model, shuffled, blind).ndcg().mean(), abs=0.08
    )


def test_leaving_a_patient_out_equals_never_having_seen_them(model):
    kernel, own = model.space.kernel(model.space.landmarks), np.arange(90) < 3
    answers = LIBRARY.scores.copy()
    answers[::2, 0] = NOT_SCORED
    left_out = Ridge.fit(kernel, answers).evidence(kernel[:5], own)
    unseen = Ridge.fit(kernel[3:, 3:], answers[3:]).evidence(kernel[:5, 3:], own[3:])
    assert left_out == pytest.approx(unseen, abs=1e-3)


def test_folds_keep_a_patients_cases_together():
    patients = np.repeat(np.arange(13), 3)
    folds = patient_folds(patients, 10)
    assert (np.sum(folds, axis=0) == 1).all()
    assert not any(set(patients[fold]) & set(patients[~fold]) for fold in folds)


def test_certain_posterior_expects_the_true_tms(model):
    scores = LIBRARY.scores.copy()
    scores[:10, 2:5] = NOT_SCORED
    mean, spread = model.expectation(certain(QUERIES.scores[0])).tms_to(scores)
    assert mean == pytest.approx(model.tms.between(QUERIES.scores[0], scores), abs=1e-4)
    assert spread == pytest.approx(0, abs=1e-2)


def test_grade_is_suggested_only_with_benign_references(model):
    assert len(suggest(model, model.queries(QUERIES.features)[0])) == 8
    library, queries = (reference_cases(n, seed=n, benign_share=0.3) for n in (80, 30))
    both = train(library)
    assert asked(both, library, queries).cancer_auc() > 0.95
    references = both.references(library)
    (query, *_) = both.queries(queries[queries.scores[:, -1] == BENIGN].features)
    grade = suggest(both, query)["gleason"]
    assert (grade.score, sum(grade.posterior.values())) == (BENIGN, pytest.approx(1))
    found = search(both, query, references)
    assert library.scores[found.matches, -1].tolist() == [BENIGN] * 5


def test_library_with_only_grades_or_identical_scores_still_trains():
    only_grades = LIBRARY.scores[:20].copy()
    only_grades[:, :-1] = NOT_SCORED
    for scores, suggested in [(only_grades, 0), (np.tile(LIBRARY.scores[0], (20, 1)), 8)]:
        model = train(replace(LIBRARY[:20], scores=scores))
        (query,) = model.queries(QUERIES.features[:1])
        assert len(suggest(model, query)) == suggested
        assert all(0 <= e.low <= e.value <= e.high <= 9 for e in model.estimates(query, scores))


def test_weights_choose_the_criterion_that_matches_share(model):
    for criterion in (0, 3):
        rows = find(model, weights=np.eye(9)[criterion]).matches
        assert len(set(LIBRARY.scores[rows, criterion])) == 1


def test_feedback_pins_the_better_and_drops_the_worse(model):
    before = find(model, count=20).matches
    after = find(model, better=[before[15]], worse=[before[0]]).matches
    assert after[0] == before[15]
    assert before[0] not in after
    assert len(set(after)) == 5


def test_worse_match_does_not_promote_cases_that_are_unlike_the_query(model):
    for query in range(10):
        before = find(model, query, count=12).matches
        assert set(find(model, query, worse=before[:1]).matches) <= set(before)


def test_verdicts_move_the_next_version_their_way(model):
    """Readers who care only for clefts prefer matches with the same clefts."""
    matches = LIBRARY[[row for query in range(40) for row in find(model, query, count=10).matches]]
    queries = QUERIES[np.repeat(np.arange(40), 10)]
    queries = replace(queries, patients=queries.patients + 1000)
    taught = train(LIBRARY, verdicts=Verdicts(queries, matches, queries.scores[:, 4] == matches.scores[:, 4]))
    assert np.argmax(taught.weights[2:] - model.weights[2:]) == 4
    assert 1000 in taught.patients


def test_each_other_plausible_grade_gets_its_closest_case(model):
    extra = 0
    for query in range(10):
        found = find(model, query, count=1)
        plausible = np.flatnonzero(
            model.queries(QUERIES.features[[query]])[0].expectation.posterior[-1] >= 0.1
        )
        grades = LIBRARY.scores[[*found.matches, *found.other_grades], -1].tolist()
        assert set(plausible) <= set(grades)
        assert len(grades) == len(set(grades))
        extra += len(found.other_grades)
    assert extra


def test_unfamiliar_features_are_strange(model):
    foreign = reference_cases(5, seed=3, embedding_width=20, noise=5)
    assert (
        np.median(model.space.strangeness(QUERIES.features))
        < 1
        < FOREIGN
        < model.space.strangeness(foreign.features).min()
    )


def test_saved_model_gives_the_same_answers(model, tmp_path):
    storage.save(model, tmp_path / "model.npz")
    loaded = storage.load(tmp_path / "model.npz")
    assert loaded.method is Method.EXPECTED
    assert asked(loaded).estimates == asked(model).estimates


def test_explanation_names_the_feature_that_differs(model):
    query = LIBRARY.features.morphology[0]
    match = query.copy()
    match[0] += 4
    alike, unlike = measured_likeness(model.space.morphology, query, match)
    assert [(each.feature, each.relation) for each in unlike] == [
        ("epithelial_cell_area_um2.mean", "higher in the match")
    ]
    assert len(alike) == 4
    assert [agreement(*pair) for pair in [(0, 0), (1, 2), (0, 2), (None, 2)]] == list(Agreement)


def test_too_few_cases_says_how_many_more_are_needed():
    with pytest.raises(TooFewCases, match="3 more"):
        check_enough(7)


def with_grades_alone(cases):
    return replace(cases, scores=np.where(np.arange(9) == 8, cases.scores, NOT_SCORED).astype(np.int8))


def test_library_of_grades_alone_does_not_favour_its_benign_cases():
    model = train(with_grades_alone(reference_cases(60, benign_share=0.3)))
    posterior = np.zeros((9, 11))
    posterior[-1, [BENIGN, 7]] = 0.2, 0.8
    expectation = model.expectation(posterior)
    benign, seven = expectation.by_criterion(score_rows([{"gleason": BENIGN}, {"gleason": 7}])).sum(axis=1)
    assert seven == pytest.approx(9 * (0.8 + 0.2 * model.tms.tables[-1, BENIGN, 7]))
    assert benign < seven


def test_criteria_scored_only_after_training_do_not_lower_the_estimate():
    model = train(with_grades_alone(LIBRARY[:30]))
    (query,) = model.queries(QUERIES.features[:1])
    assert model.estimates(query, LIBRARY.scores) == model.estimates(query, with_grades_alone(LIBRARY).scores)


def test_verdict_on_a_reference_is_not_set_against_the_reference_itself(model):
    """Readers who confirm the best match agree with the ranker, and must not turn it against near images."""
    references = model.references(LIBRARY)
    best = [
        search(model, *model.queries(LIBRARY.features[[row]], [row]), references, eligible=others).matches[0]
        for row, others in enumerate(~np.eye(len(LIBRARY), dtype=bool))
    ]
    verdicts = Verdicts(LIBRARY, LIBRARY[best], np.ones(len(LIBRARY), bool))
    rows = training._rows_from_verdicts(model, verdicts, LIBRARY)
    assert (rows @ model.weights >= -1e-4).all()


def test_large_library_is_learnt_from_a_sample_but_counted_whole(monkeypatch):
    monkeypatch.setattr(training, "MOST_CASES", 20)
    model = train(LIBRARY)
    assert (len(model.space.landmarks), model.tms.counts[-1].sum()) == (20, 90)


def test_method_can_be_named_by_its_word():
    assert train(LIBRARY[:12], method="expected").method is Method.EXPECTED
    assert train(LIBRARY[:12], method="nearest").predictor is None


@pytest.mark.parametrize("count", [0, 1])
def test_training_needs_patients_to_compare(count):
    with pytest.raises(TooFewCases):
        train(LIBRARY[:count], method=Method.PAPER)


def test_one_image_without_an_embedding_does_not_cost_the_others_theirs():
    embedding = LIBRARY.features.embedding.copy()
    embedding[3] = np.nan
    space = Space.fit(replace(LIBRARY.features, embedding=embedding), LIBRARY.patients)
    assert np.isfinite(space.embedding.spread).all()


def test_features_of_another_encoder_are_refused(model):
    with pytest.raises(AcinusError, match="another encoder"):
        model.queries(reference_cases(1, embedding_width=5).features)


def test_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "text.npz").write_text("not a model")
    np.savez(tmp_path / "other.npz", weights=[1])
    for name in ("text.npz", "other.npz", "absent.npz"):
        with pytest.raises(AcinusError, match="model"):
            storage.load(str(tmp_path / name))


@pytest.mark.parametrize("weights", [np.zeros(9), np.ones(8), np.full(9, np.nan)])
def test_weights_that_say_nothing_are_refused(model, weights):
    with pytest.raises(AcinusError, match="weight"):
        find(model, weights=weights)
