"""The peer of `study tone`: tone.py soup|lxml WORDS.json FILE...

It drops hidden elements and numeric tables, then counts and weighs with scikit-learn. It looks for
no page furniture, section or negation. Many files are shared among all the cores.
"""

import json
import multiprocessing
import re
import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

WORD = re.compile(r"[a-z]{3,}")
HIDDEN = re.compile(r"display\s*:\s*none")
FORM = re.compile(rb"<TEXT>(.*?)</TEXT>", re.DOTALL)
BLOCK_END = re.compile(rb"</(?:div|p|td)>")
FILES_FOR_A_POOL = 8


def is_numeric(text: str) -> bool:
    digits = sum(map(text.count, "0123456789"))
    return digits > 0.1 * len(text)


def soup_text(html: bytes) -> str:
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(html.decode(), "lxml")
    for element in soup.find_all("div", style=HIDDEN):
        element.extract()
    for table in soup.find_all("table"):
        if is_numeric(table.get_text()):
            table.extract()
    return soup.body.get_text()


def lxml_text(html: bytes) -> str:
    from lxml.html import document_fromstring

    body = document_fromstring(html).body
    for element in body.xpath("//div[contains(@style, 'display:none')]"):
        element.drop_tree()
    for table in body.xpath("//table"):
        if is_numeric(table.text_content()):
            table.drop_tree()
    return body.text_content()


def count(parser: str, file: str) -> Counter[str]:
    content = Path(file).read_bytes()
    if b"<DOCUMENT>" in content[:10_000]:
        content = FORM.search(content)[1]
    html = BLOCK_END.sub(rb" \g<0>", content)
    text = soup_text(html) if parser == "soup" else lxml_text(html)
    return Counter(WORD.findall(text.lower()))


def main(parser: str, lexicon: str, *files: str) -> None:
    if len(files) < FILES_FOR_A_POOL:
        counters = [count(parser, file) for file in files]
    else:
        with multiprocessing.get_context("fork").Pool() as pool:
            counters = pool.map(partial(count, parser), files, chunksize=1)

    import numpy as np
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.feature_extraction.text import TfidfTransformer

    vectorizer = DictVectorizer()
    counts = vectorizer.fit_transform(counters)
    weights = TfidfTransformer().fit_transform(counts)
    words = counts.sum(axis=1).A1
    documents = [{"words": total, "proportional": {}, "tfidf": {}} for total in words]
    for name, entries in json.loads(Path(lexicon).read_text()).items():
        entries = set(entries)
        listed = np.array([term in entries for term in vectorizer.feature_names_], float)
        shares, tones = counts @ listed / words, weights @ listed / np.log(words)
        for document, share, tone in zip(documents, shares, tones, strict=True):
            document["proportional"][name], document["tfidf"][name] = share, tone
    json.dump({"documents": documents}, sys.stdout)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "It looks like you.re using an HTML parser")
    main(*sys.argv[1:])
