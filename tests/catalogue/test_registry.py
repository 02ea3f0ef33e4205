import pkgutil

import pytest

import wvjax
from wvjax import catalogue
from wvjax.catalogue.registry import all_claims, find_claim, section_of


def test_every_module_of_claims_is_listed():
    modules = {module.name for module in pkgutil.iter_modules(catalogue.__path__)}
    assert modules - {"registry"} == set(catalogue.MODULES)


def test_every_claim_has_a_section_and_every_section_a_claim():
    listed = [(source, x) for source, titles in catalogue.SOURCES.items() for x in titles.values()]
    assert list(dict.fromkeys(map(section_of, all_claims().values()))) == listed
    assert section_of(find_claim("tandem"))[0] == "Wu et al. (2021)"


def test_a_claim_of_the_same_name_is_not_ours():
    @wvjax.claim(x=wvjax.Real(0, 1))
    def tandem(x):
        return x, 1

    with pytest.raises(ValueError, match="not a claim of the catalogue"):
        section_of(tandem)
