import io
import shutil
import signal
import tarfile
import textwrap

import pytest

import analyzer
from analyzer.formats.kubernetes.helm import program
from analyzer.model.tree import plain
from tests.support.kubernetes_samples import POD_TEMPLATE, chart, config_map, pod

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH")
APP = chart("app", {"pod.yaml": POD_TEMPLATE}, "image: default")


def packed(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            data, member = textwrap.dedent(text).encode(), tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def test_without_helm_a_chart_is_a_blind_spot(scan, monkeypatch):
    monkeypatch.setenv("PATH", "")
    read = scan(APP)
    (said,) = read.said()
    assert read.said("warning") == [said]
    assert said.startswith("app/Chart.yaml:1") and "not on PATH" in said and "sandpath scan -" in said
    assert [problem.code for problem in analyzer.scan().diagnostics if problem.span] == ["unavailable"]


@needs_helm
def test_values_point_at_the_lines_of_the_template(scan):
    template = """
        {{- if .Values.enabled }}
        apiVersion: v1
        kind: ServiceAccount
        metadata:
          name: {{ .Release.Name }}
        ---
        {{- end }}
        apiVersion: v1
        kind: Pod
        metadata:
          name: {{ .Release.Name }}
        spec:
          {{- if .Values.absent }}
          hostPID: false
          {{- else }}
          hostPID: true
          {{- end }}
          containers:
            - name: main
              env:
                {{- range .Values.names }}
                - name: {{ . }}
                  value: "x"
                {{- end }}
              securityContext:
                {{- toYaml .Values.context | nindent 8 }}
              image: "app:{{ .Chart.Version }}"
        """
    read = scan(chart("app", {"all.yaml": template}, "enabled: true\nnames: [A, B]\ncontext: {privileged: true}"))
    main = "spec.containers.0"
    paths = ("metadata.name", "spec.hostPID", f"{main}.env.0.name", f"{main}.env.1.name", f"{main}.image")
    assert [read.at("Pod", path).span.line for path in paths] == [11, 16, 22, 22, 27]
    guess = read.at("Pod", f"{main}.securityContext.privileged").span
    assert (str(guess), guess.approximate) == ("app/templates/all.yaml:26", True)
    assert (read.one("ServiceAccount").span.line, read.one("Pod").span.approximate) == (3, False)
    assert "default values" in read.said("note")[0]


@pytest.fixture
def helm_runs(monkeypatch):
    """Each helm process that is started, with its folder."""
    runs, start = [], program._start

    def recorded(invocation, home, seconds):
        runs.append((start(invocation, home, seconds), home))
        return runs[-1][0]

    monkeypatch.setattr(program, "_start", recorded)
    return runs


@needs_helm
@pytest.mark.parametrize(
    ("value", "renderings"),
    [("plain for now", 1), ("{{ uuidv4 }}", 2), ("{{\n  uuidv4 }}", 2), ("{{ cat `}}` uuidv4 }}", 2)],
)
def test_a_chart_is_rendered_again_only_if_an_action_may_generate_a_value(scan, helm_runs, value, renderings):
    read = scan(chart("app", {"x.yaml": config_map("c", id="{{ tpl .Values.id . }}")}, f'id: "{value}"'))
    assert len(helm_runs) == renderings
    assert isinstance(read.value("ConfigMap", "data.id"), str) == (renderings == 1)


@needs_helm
def test_generated_values_are_symbols_and_the_same_on_each_run(scan):
    template = """
        {{- $password := randAlphaNum 20 }}
        {{- $ca := genCA "x" 1 }}
        apiVersion: v1
        kind: Secret
        metadata:
          name: s
          annotations: {day: {{ now | date "2006-01-02" | quote }}, id: {{ uuidv4 }}, said: {{ "now" }}}
        data:
          password: {{ $password | b64enc }}
          other: {{ randAlphaNum 20 | b64enc }}
          ca: {{ $ca.Cert | b64enc }}
          user: {{ "admin" | b64enc }}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: c}
        data:
          url: postgres://admin:{{ $password }}@db/x
        """
    files = chart("app", {"all.yaml": template})
    read = scan(files)
    (password,) = read.value("Secret", "stringData.password").pieces
    assert read.value("ConfigMap", "data.url").pieces == ("postgres://admin:", password, "@db/x")
    assert read.value("Secret", "stringData.other").pieces != (password,)
    assert read.value("Secret", "data") == {"user": "YWRtaW4="}
    assert read.value("Secret", "metadata.annotations.day").literal is None
    assert read.value("Secret", "metadata.annotations.said") == "now"
    assert [plain(each.tree) for each in scan(files).resources] == [plain(each.tree) for each in read.resources]


@needs_helm
def test_an_error_gives_its_place_and_no_value(scan):
    read = scan(chart("app", {"x.yaml": "a: b\nc: {{ fail .Values.password }}\n"}, "password: hunter2"))
    (said,) = read.said()
    assert read.said("warning") == [said]
    assert said.startswith("app/templates/x.yaml:2") and "hunter2" not in said and "sandpath.yaml" in said


@needs_helm
def test_hooks_are_kept_unless_they_are_tests(scan):
    def hook(name):
        return pod(name).replace(f'"{name}"', f'"{name}", "annotations": {{"helm.sh/hook": "{name}"}}')

    read = scan(chart("app", {"a.yaml": hook("test"), "b.yaml": hook("pre-install")}))
    assert read.deployments == {"app": ["Pod/default/pre-install"]}


@needs_helm
def test_dependencies_come_from_folders_archives_and_elsewhere_in_the_repository(scan):
    dependencies = """dependencies:
  - {name: near, version: 1.10.0, repository: "file://../near"}
  - {name: boxed, alias: crate, version: 1.10.0, repository: "https://charts.example"}
  - {name: absent, version: 1.0.0, repository: "https://charts.example"}
  - {name: unwanted, version: 1.0.0, repository: "https://charts.example", condition: unwanted.enabled}
"""
    files = chart("app", {}, "unwanted: {enabled: false}", dependencies) | chart("near", {"x.yaml": pod("near")})
    files |= chart("app/charts/inner", {"x.yaml": pod("inner")}) | {".gitignore": "*.tgz"}
    read = scan(files | {"app/charts/boxed-1.10.0.tgz": packed(chart("boxed", {"x.yaml": pod("boxed")}))})
    assert {each.name: str(each.span) for each in read.resources} == {
        "near": "near/templates/x.yaml:3",
        "inner": "app/charts/inner/templates/x.yaml:3",
        "boxed": "app/charts/boxed-1.10.0.tgz:1",
        "app-absent": "app/Chart.yaml:7",
    }
    assert [said.split(" is not")[0] for said in read.said("warning")] == [
        "app/Chart.yaml:7: the chart's dependency `absent`"
    ]


@needs_helm
def test_a_link_out_of_the_repository_is_not_copied(scan, repo, tmp_path):
    (tmp_path / "private").write_text("hunter2")
    files = chart("app", {"x.yaml": config_map("c", leak="{{ .Files.Get `link` }}")})
    (repo(files) / "app/link").symlink_to(tmp_path / "private")
    assert scan({}).value("ConfigMap", "data.leak") == ""


@needs_helm
def test_a_chart_that_runs_on_is_stopped(scan, monkeypatch):
    monkeypatch.setattr(program, "SECONDS", 0.5)
    endless = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    assert "did not finish" in scan(chart("app", {"x.yaml": endless})).said("warning")[0]


@needs_helm
def test_a_rendering_that_is_no_longer_needed_is_stopped_and_leaves_nothing(scan, helm_runs, monkeypatch):
    monkeypatch.setattr(program, "CPU_SECONDS", (600,))
    endless = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    templates = {
        "clock.yaml": '{{ if gt (now | date "2006") "2100" }}{{ fail "too late" }}{{ end }}',
        "asks.yaml": f'{{{{ if .Capabilities.APIVersions.Has "example.com/v1" }}}}{endless}{{{{ end }}}}',
    }
    assert "fails at times" in scan(chart("app", templates)).said("warning")[0]
    assert [process.returncode for process, _ in helm_runs] == [0, 1, -signal.SIGKILL]
    assert not any(home.exists() for _, home in helm_runs)


@needs_helm
def test_a_chart_that_takes_too_much_memory_is_stopped(scan, monkeypatch):
    monkeypatch.setattr(program, "CPU_SECONDS", (60,))  # or which limit comes first depends on the machine's speed
    assert "more memory" in scan(chart("app", {"x.yaml": "{{ until 2000000000 }}"})).said("warning")[0]


@needs_helm
def test_a_kustomization_inflates_a_local_chart(scan):
    kustomization = "helmCharts: [{name: app, releaseName: one, valuesInline: {image: mine}}]\nnamePrefix: p-\n"
    read = scan({f"charts/{path}": text for path, text in APP.items()} | {"kustomization.yaml": kustomization})
    assert read.deployments == {".": ["Pod/default/p-one"]}
    assert read.value("Pod", "spec.containers.0.image") == "mine"


@needs_helm
@pytest.mark.parametrize("name", ["values-prod.yaml", "prod.values.yml", "values/prod.yaml", "envs/prod/values.yaml"])
def test_the_values_of_an_environment_are_a_further_release(scan, name):
    read = scan(APP | {f"app/{name}": "image: live"})
    images = {plain(each.tree)["spec"]["containers"][0]["image"]: each.markers for each in read.resources}
    assert images == {"default": (), "live": ("prod",)}
    assert list(read.deployments) == ["app", f"app ({name})"]


@needs_helm
@pytest.mark.parametrize("name", ["values-gpu.yaml", "values-prod.example.yaml", "ci/prod-values.yaml", "prod.yaml"])
def test_other_values_files_are_no_release(scan, name):
    assert list(scan(APP | {f"app/{name}": "image: live"}).deployments) == ["app"]


@needs_helm
def test_what_one_environment_adds_is_not_in_the_others(scan):
    deny = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}}"
    policy = "{{ if .Values.on }}\n" + deny + "\n{{ end }}"
    guard = chart("guard", {"policy.yaml": policy, "map.yaml": config_map("settings")})
    read = scan(guard | {"guard/values-prod.yaml": "'on': true"})
    assert sorted(map(len, read.clusters)) == [1, 2]
