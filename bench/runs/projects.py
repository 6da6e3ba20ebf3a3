"""Tiny projects. `body` is the second test's or the program's one statement, and decides how a run goes."""

import json

Files = dict[str, str]


def pytest(body: str, top: str = "") -> Files:
    tests = (
        f"import pytest, time\n{top}\ndef test_sum():\n    assert 1 + 1 == 2\n\ndef test_tax():\n    {body}\n"
    )
    return {
        "tests/test_shop.py": tests,
        "pytest.ini": "[pytest]\n",
        "Makefile": "test:\n\tpytest -q\n",
        "justfile": "test:\n    pytest -q\n",
        "tox.ini": "[testenv]\nskip_install = true\nallowlist_externals = pytest\ncommands = pytest\n",
        "noxfile.py": "import nox\n@nox.session(python=False)\n"
        "def tests(session):\n    session.run('pytest')\n",
    }


def unittest(body: str, top: str = "", base: str = "unittest") -> Files:
    return {
        "tests/__init__.py": "",
        "tests/test_shop.py": f"import time, unittest, {base}\n{top}\nclass Shop({base}.TestCase):\n"
        f"    def test_sum(self):\n        self.assertEqual(2, 2)\n    def test_tax(self):\n        {body}\n"
        "if __name__ == '__main__':\n    unittest.main()\n",
    }


def django(body: str, top: str = "") -> Files:
    start = (
        "import os, sys\nsys.path.insert(0, '.')\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
        "from django.core.management import execute_from_command_line as run\n"
    )
    return unittest(body, top, "django.test") | {
        "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
        "SECRET_KEY = 'x'\n",
        "manage.py": f"{start}run(sys.argv)\n",
        "tests/runtests.py": f"{start}run(['manage.py', 'test', *sys.argv[1:]])\n",
    }


def javascript(runner: str, body: str, top: str = "") -> Files:
    imports = {"node --test": "const { it } = require('node:test');"}.get(runner, "")
    return {
        "package.json": json.dumps({"name": "shop", "scripts": {"test": runner}}),
        "test/sum.test.js": f"{imports}\nit('sums', () => {{}});\n",
        "test/tax.test.js": f"{imports}{top}\nit('taxes', async () => {{ {body} }});\n",
    }


def rust(body: str) -> Files:
    return {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
        "[lib]\ndoctest = false\n",
        "src/lib.rs": f"pub fn tax() {{ {body} }}\n#[test]\nfn sums() {{}}\n",
        "tests/tax.rs": "#[test]\nfn taxes() { shop::tax() }\n",
    }


def go(body: str, top: str = "") -> Files:
    test = 'package {}\nimport "testing"\nfunc TestIt(t *testing.T) {{ {} }}\n'
    return {
        "go.mod": "module shop\ngo 1.21\n",
        "cart/cart_test.go": test.format("cart", ""),
        "tax/tax.go": f"package tax\n{top}\nfunc Tax() {{ {body} }}\n",
        "tax/tax_test.go": test.format("tax", "Tax()"),
        "till/till_test.go": test.format("till", ""),
    }


def java(body: str) -> Files:
    return {
        "pom.xml": "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>shop</groupId><artifactId>shop</artifactId>"
        "<version>1</version><properties><maven.compiler.source>17</maven.compiler.source>"
        "<maven.compiler.target>17</maven.compiler.target></properties><dependencies><dependency>"
        "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>"
        "</dependencies></project>",
        "settings.gradle": "",
        "build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
        "dependencies { testImplementation 'junit:junit:4.13.2' }\ntest.outputs.upToDateWhen { false }\n",
        "src/main/java/Tax.java": f"class Tax {{ static void tax() {{ {body} }} }}\n",
        "src/test/java/TaxTest.java": "public class TaxTest { "
        "@org.junit.Test public void taxes() { Tax.tax(); } }\n",
    }


def c(body: str) -> Files:
    return {
        "Makefile": ".PHONY: all deploy\nall:\n\tcc -o shop shop.c\ndeploy: all\n\tcp shop shop.live\n",
        "shop.c": f"int main(void) {{ {body} }}\n",
    }


def typescript(line: str) -> Files:
    return {
        "package.json": json.dumps({"name": "shop", "scripts": {"build": "tsc", "lint": "eslint ."}}),
        "tsconfig.json": '{"compilerOptions": {"noEmit": true, "types": [], "lib": ["es5"]}}',
        "eslint.config.js": "module.exports = [{rules: {'no-debugger': 'error', 'no-var': 'warn'}}];\n",
        "shop.ts": f"{line}\n",
        "till.js": f"{line}\n",
    }
