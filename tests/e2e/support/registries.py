"""One small package, `dep`, for each package manager, as files for a web server to serve."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

ADDRESS = "http://ok.test"


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm(name):
    about = {"name": name, "version": "1.0.0"}
    package = tarball(
        {"package/package.json": json.dumps(about), "package/index.js": f"console.log('{name}')"}
    )
    dist = {
        "tarball": f"{ADDRESS}/npm/{name}/-/{name}-1.0.0.tgz",
        "shasum": hashlib.sha1(package).hexdigest(),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode(),
    }
    listing = {
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": {**about, "dist": dist}},
        "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
    }
    return {f"npm/{name}/listing": json.dumps(listing), f"npm/{name}/-/{name}-1.0.0.tgz": package}


def pypi():
    wheel = {
        "dep.py": "print('dep')",
        "dep-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1\n",
        "dep-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "dep-1.dist-info/RECORD": "",
    }
    name = "dep-1-py3-none-any.whl"
    return {
        "simple/dep/index.html": f'<a href="{name}">{name}</a>',
        f"simple/dep/{name}": zipped(wheel),
    }


def crates():
    crate = tarball(
        {
            "dep-1.0.0/Cargo.toml": '[package]\nname = "dep"\nversion = "1.0.0"\n',
            "dep-1.0.0/src/lib.rs": 'pub const NAME: &str = "dep";',
        }
    )
    entry = {
        "name": "dep",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(crate).hexdigest(),
    }
    return {
        "crates/config.json": json.dumps({"dl": f"{ADDRESS}/crates/dl"}),
        "crates/3/d/dep": json.dumps(entry),
        "crates/dl/dep/1.0.0/download": crate,
    }


def go():
    module, about = "go/ok.test/dep/@v", "module ok.test/dep\n"
    source = {"go.mod": about, "dep.go": 'package dep\nconst Name = "dep"\n'}
    return {
        f"{module}/list": "v1.0.0\n",
        f"{module}/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{module}/v1.0.0.mod": about,
        f"{module}/v1.0.0.zip": zipped(
            {f"ok.test/dep@v1.0.0/{name}": text for name, text in source.items()}
        ),
    }


def maven():
    pom = "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>{}</artifactId><version>1</version>{}</project>"
    return {
        "maven/acme/dep/1/dep-1.pom": pom.format("dep", ""),
        "maven/acme/dep/1/dep-1.jar": zipped({"dep": ""}),
        "maven/acme/parent/1/parent-1.pom": pom.format("parent", "<packaging>pom</packaging>"),
    }


def nuget():
    about = "<package><metadata><id>dep</id><version>1.0.0</version><authors>a</authors><description>d</description></metadata></package>"
    index = {
        "version": "3.0.0",
        "resources": [{"@id": f"{ADDRESS}/nuget/", "@type": "PackageBaseAddress/3.0.0"}],
    }
    return {
        "nuget/index.json": json.dumps(index),
        "nuget/dep/index.json": '{"versions": ["1.0.0"]}',
        "nuget/dep/1.0.0/dep.1.0.0.nupkg": zipped({"dep.nuspec": about}),
    }


LOCATIONS = """location /npm { default_type application/json; try_files $uri/listing $uri =404; }
    location /simple { types { text/html html; } expires 1d; }"""


def publish(folder):
    for files in [npm("dep"), npm("second"), pypi(), crates(), go(), maven(), nuget()]:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
