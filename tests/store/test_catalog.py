from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support import configure, free_port
from support.films import film

from momentsearch import Archive, MomentSearchError
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import metadata


def test_migrations_make_the_tables_that_the_code_uses(tmp_path, database_url):
    with Catalog(tmp_path, database_url).reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_catalog_is_refused(tmp_path, database_url):
    with Catalog(tmp_path, database_url).writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(MomentSearchError, match=r"newer than this program.*upgrade"):
        Catalog(tmp_path, database_url)


def test_many_can_open_a_new_catalog_at_once(tmp_path, database_url):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: Catalog(tmp_path, database_url).archive_id, range(4)))) == 1


@pytest.mark.parametrize("start", ["postgres://tester", "postgresql+psycopg2://tester", " postgresql://tester:p@ss#1"])
def test_urls_are_taken_as_people_write_them(tmp_path, postgres, start):
    catalog = Catalog(tmp_path, postgres.new_database().replace("postgresql://tester", start))
    assert catalog.generation() == 0
    assert "ss#1" not in catalog.name


def test_an_unreachable_database_is_one_sentence_without_the_password(tmp_path):
    with pytest.raises(MomentSearchError, match="check that the server runs") as caught:
        Catalog(tmp_path, f"postgresql://me:secret@127.0.0.1:{free_port()}/videos")
    assert "secret" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_catalog_is_refused_with_another_home(home, tmp_path, videos, postgres):
    url = postgres.new_database()
    with Archive.open(configure(home, catalog={"url": url})) as archive:
        archive.index(film(videos / "a.mp4", ("red", 2)).parent)
    for folder, other_url in (tmp_path / "other", url), (home, postgres.new_database()):
        with pytest.raises(MomentSearchError, match="different archives"):
            Archive.open(configure(folder, catalog={"url": other_url}))
