from app.keeping.backup import back_up
from app.keeping.check import check, recorded
from app.keeping.restore import restore
from app.storage import files


def test_a_file_removed_during_a_backup_costs_no_second_copy_of_the_rest(library, tmp_path):
    def store(name):
        with library.write() as db:
            db.add(files.write(library, name, lambda path: path.write_text(name)))

    def replacing_one(wanted):
        rounds.append({name for name, _ in wanted})
        if len(rounds) == 1:
            store("new")
            with library.write() as db:
                files.release(db, ["old"])
        return wanted

    rounds = []
    store("old")
    store("slide")
    assert back_up(library, tmp_path / "backup.zip", track=replacing_one) == []
    assert rounds == [{"old", "slide"}, {"new"}]
    restore(library, tmp_path / "backup.zip", replace=True)
    assert (set(recorded(library)), check(library)) == ({"new", "slide"}, [])
