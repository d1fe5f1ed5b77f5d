"""userbench starts its Python engine by giving this folder to the user's interpreter."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"error: {sys.executable} is older than Python 3.10; choose another with --python")
    if sys.argv[1:] == ["--serve"]:
        from userbench_engine.serving import serve

        serve()
    else:
        from userbench_engine.garbage import postpone_full_collections

        postpone_full_collections()
        from userbench_engine.export_command import export

        export(sys.argv[1:])
