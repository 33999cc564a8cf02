"""Protein sequences from FASTA, Swiss-Prot and GenBank flat files, and tables such as UniProt's."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from fusion.formats.aliases import entries_of, name_columns
from fusion.formats.cells import clean
from fusion.formats.table import Table
from fusion.formats.text import Entry, TextFile, is_comment, quoted

# Titin has about 35,000.
MOST_RESIDUES = 100_000
Records = Iterator[tuple[str, str]]
_uniprot_header = re.compile(r"(sp|tr)\|([^|]+)\|(.*)").fullmatch
# UniProt, Ensembl, NCBI and SGD each name the gene in their own way.
_symbol = re.compile(r"(?:\bGN=|\bgene_symbol:|\[gene=)([^\s\]]+)|^\S+ (\S+) SGDID:").search
_gene_ids = re.compile(r"(?:\bgene:|\btranscript:|\bSGDID:|\[locus_tag=|\[protein_id=)([^\s,\]]+)").findall
_GAPS = str.maketrans("*", "X", "-. \t")


def read_sequences(file: TextFile, form: str) -> dict[str, str]:
    """Upper-case sequences by ID. The other names of each go to ``file.entries``."""
    found: dict[str, str] = {}
    for name, letters in _READERS[form](file):
        sequence = letters.upper().rstrip("* \t").translate(_GAPS)
        if not name or sequence in ("", "SEQUENCEUNAVAILABLE"):
            file.left_out["no ID or no sequence"] += 1
        elif not (sequence.isascii() and sequence.isalpha()):
            stray = re.sub("[A-Z]", "", sequence)[0]
            message = f"the sequence of {quoted(name)} holds {stray!r}, which is no amino acid. Correct the record."
            raise file.error(message, file.line_of(name))
        elif name not in found:
            found[name] = sequence
        elif found[name] == sequence:
            file.left_out["repeat of a record"] += 1
        else:
            raise file.error(f"{quoted(name)} has two different sequences. Rename or remove one.", file.line_of(name))
    if not found:
        raise file.error("it holds no protein sequence. Download the proteins or the translated coding sequences.")
    _refuse_dna(file, found)
    if len(found[longest := max(found, key=lambda name: len(found[name]))]) > MOST_RESIDUES:
        raise file.error(
            f"{quoted(longest)} has {len(found[longest]):,} residues, and the limit is {MOST_RESIDUES:,}. "
            "Check that each protein has a header of its own."
        )
    return found


def _refuse_dna(file: TextFile, found: dict[str, str]) -> None:
    def is_dna(letters: str, shortest: int) -> bool:
        if len(letters) < shortest or "L" in letters:
            return False
        counts = [letters.count("A"), letters.count("C"), letters.count("G"), letters.count("T") + letters.count("U")]
        return sum(counts) + letters.count("N") > 0.95 * len(letters) and min(counts) > 0.02 * len(letters)

    whole = is_dna("".join(found.values()), 12)
    for name, sequence in found.items():
        if whole or is_dna(sequence, 60):
            message = f"{quoted(name)} is DNA or RNA, not protein. Give translated sequences, or a GenBank record."
            raise file.error(message, file.line_of(name))


def _read_fasta(file: TextFile) -> Records:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    with file.open() as text:
        lines = (line if line[0].isalpha() else clean(line) + "\n" for line in text)
        kept = (line for line in lines if line[0].isalpha() or not (is_comment(line) or line[0] == ";"))
        for title, letters in SimpleFastaParser(kept):
            entry = _header_entry(title.strip())
            file.entries.append(entry)
            yield entry.key, letters


def _header_entry(title: str) -> Entry:
    word = (title.split() or [""])[0]
    symbol = found[1] or found[2] if (found := _symbol(title)) else ""
    names = [*filter(None, [symbol]), *_gene_ids(title)]
    if not (uniprot := _uniprot_header(word)):
        return Entry(word, names, (), symbol)
    database, accession, entry_name = uniprot.groups()
    # A gene's name stays with its reviewed, canonical entry when isoforms or unreviewed entries bear it too.
    if "-" in accession:
        return Entry(accession, (), [entry_name, *names], symbol)
    if database == "tr":
        return Entry(accession, [entry_name], names, symbol)
    return Entry(accession, [entry_name, *names], (), symbol)


def _flat_records(file: TextFile, form: str) -> Iterator[Any]:
    """Biopython's records, parsed one at a time so that an error has a line."""
    from Bio import SeqIO

    lines: list[str] = []
    start = 0
    for number, line in file.lines():
        if line.strip() and (lines or line.startswith(("ID ", "LOCUS "))):
            start = start if lines else number
            lines.append(line)
        elif line.startswith("//"):
            raise file.error("the record that ends here has lost its first line. Download the file again.", number)
        if line.startswith("//"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    record = SeqIO.read(io.StringIO("".join(lines)), form)
            # Biopython meets damage with whichever exception it happens to cause.
            except Exception as error:
                reason = (str(error).splitlines() or [type(error).__name__])[0][:80]
                raise file.error(f"this record is damaged ({reason}). Download the file again.", start) from error
            yield record
            lines = []
    if lines:
        raise file.error("this record has no closing //, so it is cut short. Download the file again.", start)


def _read_swissprot(file: TextFile) -> Records:
    for record in _flat_records(file, "swiss"):
        names, synonyms, symbols = [record.name], record.annotations.get("accessions", [])[1:], []
        for gene in record.annotations.get("gene_name", []):
            for kind, value in gene.items():
                found = [re.sub(r"\s*\{.*", "", name) for name in ([value] if isinstance(value, str) else value)]
                (synonyms if kind == "Synonyms" else names).extend(found)
                symbols += found if kind == "Name" else []
        file.entries.append(Entry(record.id, names, synonyms, "".join(symbols[:1])))
        yield record.id, str(record.seq) if record.seq.defined else ""


def _read_genbank(file: TextFile) -> Records:
    """A protein record gives its sequence, and a DNA record the translation of each CDS."""
    proteins: list[tuple[str, str, dict[str, list[str]], str]] = []
    for record in _flat_records(file, "genbank"):
        coding = [feature.qualifiers for feature in record.features if feature.type == "CDS"]
        if record.annotations.get("molecule_type") == "protein":
            proteins.append(("", record.id, (coding or [{}])[0], str(record.seq) if record.seq.defined else ""))
            continue
        for cds in coding:
            locus, accession, translation = (
                cds.get(key, [""])[0] for key in ("locus_tag", "protein_id", "translation")
            )
            if translation:
                proteins.append((locus, accession, cds, translation))
            else:
                file.left_out["CDS without a translation"] += 1
    # Other files use locus tags, but splice forms share one.
    loci = [locus for locus, *_ in proteins if locus]
    by_locus = len(set(loci)) == len(loci)
    for locus, accession, cds, sequence in proteins:
        symbol = cds.get("gene", [""])[0]
        key = (by_locus and locus) or accession or locus or symbol
        links = [link.rpartition(":")[2] for link in cds.get("db_xref", []) if re.match("SGD|GeneID|UniProtKB", link)]
        names = [*filter(None, [accession, symbol]), *cds.get("locus_tag", []), *links]
        synonyms = [*cds.get("old_locus_tag", []), *re.findall(r"[^;\s]+", " ".join(cds.get("gene_synonym", [])))]
        file.entries.append(Entry(key, names, synonyms, symbol))
        yield key, sequence


def sequence_column(table: Table) -> int | None:
    long = [column for column in table.filled if table.share(column, r"[A-Za-z*]{30,}$") > 0.5]
    return next(iter(table.named(r"(protein|aa|aminoacid)?seq(uence)?", table.filled) + long), None)


def _read_table(file: TextFile) -> Records:
    table = Table(file)
    names = name_columns(table)
    if not (columns := table.chosen(2, 2, "the column of IDs and the column of sequences")):
        letters = sequence_column(table)
        keys = [column for column in table.named("entry|accession") + names + table.id_columns() if column != letters]
        if letters is None or not keys:
            raise file.error("it is not FASTA or a flat file, and has no column of sequences beside one of IDs.")
        columns = [keys[0], letters]
    file.entries += entries_of(table, columns[0], [column for column in names if column != columns[1]])
    # The table is read twice, and its rows are counted once.
    file.left_out.clear()
    ids, sequences = table.read(columns).text
    yield from zip(ids.cells(), sequences.cells(), strict=True)


_READERS = {"fasta": _read_fasta, "swissprot": _read_swissprot, "genbank": _read_genbank, "table": _read_table}
