"""Build mmship. Nothing is compiled; the dependencies are listed in requirements/."""

import re
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
# OpenMMLab looks for these in a package's .mim folder.
MIM_CONTENT = ('configs', 'tools', 'model-index.yml')


def requirements(name: str) -> list[str]:
    lines = (ROOT / 'requirements' / f'{name}.txt').read_text().splitlines()
    return [line for line in lines if line and not line.startswith('#')]


class Build(build_py):
    """Add the files that lie outside the package in a checkout."""

    def run(self) -> None:
        super().run()
        self.add_startup_file()
        self.add_mim_folder()

    def add_startup_file(self) -> None:
        """Put mmship.pth at the top of the wheel, and so in site-packages."""
        # An editable wheel ignores the build folder and is assembled in `install_lib`.
        editable = self.editable_mode
        top = self.get_finalized_command('install').install_lib if editable else self.build_lib
        shutil.copy(ROOT / 'mmship.pth', top)

    def add_mim_folder(self) -> None:
        """Fill mmship/.mim: with copies in a wheel, with links in an editable install."""
        mim = (ROOT if self.editable_mode else Path(self.build_lib)) / 'mmship' / '.mim'
        shutil.rmtree(mim, ignore_errors=True)
        mim.mkdir(parents=True)
        for name in MIM_CONTENT:
            source = ROOT / name
            if self.editable_mode:
                (mim / name).symlink_to(Path('..', '..', name), source.is_dir())
            elif source.is_dir():
                shutil.copytree(source, mim / name, ignore=shutil.ignore_patterns('__pycache__'))
            else:
                shutil.copy(source, mim)


setup(
    name='mmship',
    version=re.findall(r"__version__ = '(.+)'", (ROOT / 'mmship/__init__.py').read_text())[0],
    description='Ship detection and segmentation for OpenMMLab',
    license='GPL-3.0-only',
    python_requires='>=3.14',
    packages=find_packages(include=['mmship', 'mmship.*']),
    package_data={'mmship': ['weights/*.safetensors', 'weights/*.md', 'evaluation/*.jinja']},
    include_package_data=False,
    install_requires=requirements('runtime'),
    extras_require={
        'all': requirements('optional'),
        'tests': requirements('tests') + requirements('optional'),
        'benchmarks': requirements('benchmarks'),
    },
    entry_points={'console_scripts': ['mmship = mmship.cli:main']},
    cmdclass={'build_py': Build},
)
