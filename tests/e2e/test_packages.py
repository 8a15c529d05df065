"""The .deb, the tarball and the image, used from outside the checkout."""

import gzip
import hashlib
import json
import os
import re
import shutil
import tarfile

import pytest

from harness.machine import Machine
from harness.program import BUILD, ROOT, output_of, run

EXAMPLE = "share/doc/gpumuster/examples/fleet"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not shutil.which("dpkg"):
        pytest.skip("this is not Debian")
    directory = tmp_path_factory.mktemp("packages")
    deb, tarball = sorted(output_of(ROOT / "scripts/package", directory, env={"GPUMUSTER_BUILD": BUILD}).splitlines(),
                          key=lambda path: not path.endswith(".deb"))
    return {"deb": deb, "tarball": tarball}


@pytest.fixture(scope="module")
def installed(packages, tmp_path_factory):
    """The /usr of a root of its own, into which dpkg has installed the .deb against this system's packages."""
    root = tmp_path_factory.mktemp("debian")
    for directory in ("updates", "info"):
        (root / "var/lib/dpkg" / directory).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    output_of("dpkg", f"--root={root}", f"--log={root}/log", "--force-not-root", "--force-bad-path",
              "--path-include=*", "--install", packages["deb"])
    return root / "usr"


def in_directory(directory, *command, env=None):
    return output_of("env", "--chdir", directory, *command, env=env)


def shows_the_example(status):
    return json.loads(status)["gpus"]["cards"] > 0


def test_the_deb_runs_as_itself_and_as_a_plugin_of_kubectl(packages, installed, tmp_path):
    assert "libssl3" in output_of("dpkg-deb", "--field", packages["deb"], "Depends")
    path = {"PATH": f"{installed}/bin:{os.environ['PATH']}"}
    status = ("status", "--from", installed / EXAMPLE, "-o", "json")
    assert shows_the_example(in_directory(tmp_path, "gpumuster", *status, env=path))
    assert shows_the_example(in_directory(tmp_path, "kubectl", "gpumuster", *status, env=path))
    assert in_directory(tmp_path, "gpumuster-node", "--version", env=path).startswith("gpumuster-node ")


def test_the_deb_has_the_man_page_the_completions_and_the_chart(installed):
    share = installed / "share"
    assert re.search(r"^\.TH ", gzip.decompress((share / "man/man1/gpumuster.1.gz").read_bytes()).decode(), re.M)
    for shell, path in {"bash": "bash-completion/completions/gpumuster", "zsh": "zsh/vendor-completions/_gpumuster",
                        "fish": "fish/vendor_completions.d/gpumuster.fish"}.items():
        assert (share / path).read_text() == output_of(installed / "bin/gpumuster", "completion", shell)
    output_of("bash", "-c", 'source "$0" && complete -p gpumuster', share / "bash-completion/completions/gpumuster")
    output_of("helm", "lint", share / "doc/gpumuster/deploy/chart")


def test_the_tarball_runs_from_anywhere_with_its_own_libraries(packages, tmp_path):
    output_of("tar", "--extract", "--file", packages["tarball"], "--directory", tmp_path, "--strip-components", "1")
    program = tmp_path / "bin/gpumuster"
    assert shows_the_example(in_directory("/", program, "status", "--from", tmp_path / EXAMPLE, "-o", "json"))
    loaded = re.findall(r"(lib[^.\s]+)\.so\S* => (\S+)", output_of("ldd", program, tmp_path / "bin/gpumuster-node"))
    assert {name for name, path in loaded if not path.startswith(str(tmp_path))} <= {
        "libc", "libm", "libgcc_s", "libstdc++", "libz", "libssl", "libcrypto"}


def build_image(archive, umask):
    if not shutil.which("dpkg"):
        pytest.skip("this is not Debian")
    output_of("sh", "-c", f'umask {umask} && exec "$@"', "sh", ROOT / "scripts/build-image", archive,
              env={"GPUMUSTER_BUILD": BUILD})
    return archive


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("image") / "image.tar", "022")


def unpack(image):
    """The image's configuration and its one layer, each checked against its descriptor."""
    with tarfile.open(image) as archive:
        def blob(descriptor):
            content = archive.extractfile(f"blobs/{descriptor['digest'].replace(':', '/')}").read()
            assert descriptor["digest"] == f"sha256:{hashlib.sha256(content).hexdigest()}"
            assert descriptor["size"] == len(content)
            return content

        manifest = json.loads(blob(*json.load(archive.extractfile("index.json"))["manifests"]))
        return json.loads(blob(manifest["config"])), gzip.decompress(blob(*manifest["layers"]))


def test_the_image_is_reproducible_and_agrees_with_the_containerfile(image, tmp_path):
    assert build_image(tmp_path / "again.tar", "077").read_bytes() == image.read_bytes()
    config, layer = unpack(image)
    assert config["rootfs"]["diff_ids"] == [f"sha256:{hashlib.sha256(layer).hexdigest()}"]
    settings = config["config"]
    assert (ROOT / "Containerfile").read_text().splitlines()[-3:] == [
        f"ENV {settings['Env'][0]}", f"USER {settings['User']}", f"ENTRYPOINT {json.dumps(settings['Entrypoint'])}"]


@pytest.fixture(scope="module")
def image_root(image, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("chroot needs root")
    directory = tmp_path_factory.mktemp("unpacked")
    (directory / "layer.tar").write_bytes(unpack(image)[1])
    (directory / "root").mkdir(0o755)
    output_of("tar", "--extract", "--file", directory / "layer.tar", "--directory", directory / "root")
    return directory / "root"


def test_status_runs_in_the_image_as_its_user(image, image_root):
    settings = unpack(image)[0]["config"]
    example = "\n---\n".join(path.read_text() for path in sorted((ROOT / "examples/fleet").glob("*.yaml")))
    assert shows_the_example(output_of("chroot", f"--userspec={settings['User']}", image_root, *settings["Entrypoint"],
                                       "status", "--from", "-", "-o", "json", stdin=example))
    assert (image_root / "usr/lib/ssl/cert.pem").read_text().count("BEGIN CERTIFICATE") > 100


def test_the_daemon_in_the_image_loads_the_hosts_driver_and_names_its_cards(image_root):
    if run("unshare", "--mount", "--pid", "--fork", "--mount-proc", "true").returncode != 0:
        pytest.skip("this system does not let the test mount /proc")
    machine = Machine(image_root / "host", h100s=1)
    machine.install_driver("run/nvidia/driver/usr/lib64")
    machine.describe_h100s("ok")
    # What a container runtime adds.
    (image_root / "dev/null").touch()
    report = json.loads(output_of(
        "unshare", "--mount", "--pid", "--fork", "sh", "-c",
        'mount -t proc proc "$0/proc" && mount --bind /dev/null "$0/dev/null" && exec chroot "$0" "$@"', image_root,
        "/usr/bin/gpumuster-node", "--once", "--host-root", "/host", env={"STANDIN_NVML": "/host/nvml.txt"}))["spec"]
    assert [card["uuid"] for card in report["nvml"]["devices"]] == ["GPU-0"]
    assert "H100" in report["pci"]["devices"][0]["name"]
    # NVIDIA's own library needs these, and the stand-in does not.
    assert {"libdl.so.2", "libpthread.so.0", "librt.so.1"} <= {path.name for path in image_root.glob("lib/*/*")}
