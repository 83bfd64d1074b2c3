import subprocess


def test_popen():
    child = subprocess.Popen("./careful", start_new_session=True)
    try:
        child.wait()
    finally:
        child.terminate()
        child.wait()
