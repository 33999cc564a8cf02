import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion.errors import FusionError
from fusion.formats.text import Entry
from fusion.sources.names import AMBIGUOUS, UNMAPPED, Names
from tests.formats.samples import IDS, SAMPLES, A, B, C, gaf, names_with, source, tabs, write
from tests.formats.test_damage import quick


def resolve(folder, tables, *queries, ids=IDS):
    names = names_with(*(write(folder, text, f"{place}.txt") for place, text in enumerate(tables)), ids=ids)
    return [names.ids[row] if row >= 0 else row for row in names.rows(queries)]


def test_an_exact_match_wins_then_an_alias_then_any_case(tmp_path):
    table = tabs("protein alias", f"{A} {B}", f"{A} {C.lower()}", f"{B} Two2", f"{A} Mix", f"{B} MIX")
    found = resolve(tmp_path, [table], B, C.lower(), "TWO2", "Mix", "mix", A.lower(), "other")
    assert found == [B, A, B, A, AMBIGUOUS, A, UNMAPPED]


@pytest.mark.parametrize("reverse", [False, True])
def test_an_ambiguous_alias_is_never_guessed_and_joins_nothing(tmp_path, reverse):
    rows = [(A, "SAME"), (B, "SAME"), (A, "ONE1"), (B, "TWO2")]
    table = tabs(*(" ".join(row[::-1] if reverse else row) for row in rows))
    assert resolve(tmp_path, [table], "SAME", "ONE1", "TWO2") == [AMBIGUOUS, A, B]


def test_a_gene_outside_the_study_does_not_join_one_with_which_it_shares_an_alias(tmp_path):
    table = tabs("protein alias", f"{A} SAME", "YZZ999W SAME", "YZZ999W OUT1")
    assert resolve(tmp_path, [table], "YZZ999W", "OUT1") == [UNMAPPED, UNMAPPED]


def test_aliases_chain_across_tables_in_any_order(tmp_path):
    tables = [tabs("orf symbol", f"{A} ONE1", f"{B} TWO2"), tabs("accession orf", f"P11111 {A}", f"P22222 {B}")]
    for ordered in (tables, tables[::-1]):
        assert resolve(tmp_path, ordered, "TWO2", A, ids=["P11111", "P22222"]) == ["P22222", "P11111"]
        assert resolve(tmp_path, ordered, "P22222", ids=["ONE1", "TWO2"]) == ["TWO2"]


@quick
@given(st.permutations(range(4)), st.integers(0, 4))
def test_a_chain_of_tables_resolves_from_any_of_its_namespaces(order, listed):
    tables = [[Entry(f"n{step}x{gene}", [f"n{step + 1}x{gene}"]) for gene in range(3)] for step in order]
    names = Names.of([f"n{listed}x{gene}" for gene in range(3)]).including(tables)
    assert all(names.row(f"n{step}x{gene}") == gene for step in range(5) for gene in range(3))


@pytest.mark.parametrize(
    "header", [["Entry ¦ Gene Names (ordered locus) ¦ Kind ¦ EC number ¦ Mass ¦ Protein names ¦ Sequence"], []]
)
def test_only_columns_of_names_count_and_a_cell_may_list_several(tmp_path, header):
    letters = "MKVLLEHW" * 5
    rows = [
        f"P11111 ¦ {A}; {B} ¦ enzyme ¦ 1.1.1.4 ¦ 41582 ¦ Initiation factor ¦ {letters}",
        f"P22222 ¦ {C} ¦ enzyme ¦ 2.7.1.1 ¦ 500 ¦ Hexokinase two ¦ {letters}W",
    ]
    table, others = tabs(*header, *rows), ["enzyme", "1.1.1.4", "41582", "Initiation", letters]
    found = resolve(tmp_path, [table], A, B, *others, ids=["P11111", "P22222"])
    assert found == ["P11111", "P11111"] + [UNMAPPED] * 5
    assert resolve(tmp_path, [table], "P11111", "P22222") == [AMBIGUOUS, C]


@pytest.mark.parametrize("name", ["aliases", "sgd-features", "uniprot-idmapping", "string-aliases"])
def test_each_alias_format_gives_names_and_the_symbol(tmp_path, name):
    names = names_with(write(tmp_path, SAMPLES[name][1]))
    assert (names.row("ONE1"), names.symbols[0]) == (0, "ONE1")
    assert set(names.rows(["standard", "ORF", "Verified", "S000000011", "K1", "1ABC", "long"])) == {UNMAPPED}


@pytest.mark.parametrize("name", ["uniprot-idmapping", "string-aliases"])
def test_a_database_s_aliases_may_have_their_columns_reversed(tmp_path, name):
    text = SAMPLES[name][1]
    turned = tabs(*(" ".join(line.split()[::-1]) for line in text.splitlines()))
    assert names_with(write(tmp_path, turned, "turned.txt")) == names_with(write(tmp_path, text))


def test_a_comma_may_be_part_of_a_gene_name(tmp_path):
    assert resolve(tmp_path, [SAMPLES["sgd-features"][1]], "ARG5,6", "6", "UNO") == [B, UNMAPPED, A]


def test_a_symbol_outranks_another_gene_s_synonym(tmp_path):
    table = tabs("orf symbol synonyms", f"{A} ONE1 TWO2|OUT1|UNO", f"{B} TWO2 DUE", "YZZ999W OUT1 UNO")
    assert resolve(tmp_path, [table], "TWO2", "OUT1", "DUE") == [B, UNMAPPED, B]


def test_orf_names_among_a_gaf_s_synonyms_tie_its_accessions(tmp_path):
    text = gaf(f"P11111 enables GO:0000001 IDA F ONE1 ONE1|{A}", f"P22222 enables GO:0000001 IDA F TWO2 {B}")
    assert resolve(tmp_path, [text], "P11111", "TWO2") == [A, B]


def test_a_synonym_that_coincides_with_an_id_ties_nothing():
    entries = [Entry(f"P{n}", [name]) for n, name in enumerate(IDS[1:])] + [Entry("P9", ["OUT1"], [A])]
    assert Names.of(IDS).including([entries]).rows(["P0", "P9"]).tolist() == [1, UNMAPPED]


def test_an_isoform_is_its_protein_and_a_gene_with_a_suffix_is_itself():
    names = Names.of(["ENSG00000000003.15", "NP_005359", "Q4R572", "YAL034C"])
    queries = ["Q4R572-2", "UniProtKB:Q4R572-2", "YAL034C-B", "YAL034C-2", "4932.YAL034C", "ENSG00000000003.9"]
    assert names.rows([*queries, "gi|4885477|ref|NP_005359.1|"]).tolist() == [2, 2, UNMAPPED, UNMAPPED, 3, 0, 1]


def test_a_source_that_matches_few_proteins_stops_and_shows_both_sides(tmp_path):
    ids = [f"P{number:05}" for number in range(30)]
    path = write(tmp_path, tabs("gene a", "P00000 1", *(f"G{number} 1" for number in range(29))))
    with pytest.raises(FusionError, match=r"source 's'.*only 1 of its 30 IDs.*'G0'.*the study has 'P00000'"):
        source(path, "features", ids)
    assert source(path, "features", ids, min_match=0)[1]["ids"]["unmapped"] == 29
    assert source(path, "features", ids[:1])[1]["warnings"] == []
