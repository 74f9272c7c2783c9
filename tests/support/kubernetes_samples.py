"""Small objects for the tests of reading."""

import json


def document(version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | fields.pop("metadata", {})
    body = {"apiVersion": version, "kind": kind, "metadata": metadata} | fields
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in body.items())


def pod(name, namespace=None, image="app", **container):
    return document("v1", "Pod", name, namespace, spec={"containers": [{"name": "main", "image": image, **container}]})


def policy(name="deny", namespace=None):
    return document("networking.k8s.io/v1", "NetworkPolicy", name, namespace, spec={"podSelector": {}})


def config_map(name, namespace=None, **data):
    return document("v1", "ConfigMap", name, namespace, data=data)


def chart(folder, templates, values="", more=""):
    name = folder.rpartition("/")[2]
    own = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.10.0\n{more}", "values.yaml": values}
    return {
        f"{folder}/{path}": text for path, text in (own | {f"templates/{k}": v for k, v in templates.items()}).items()
    }


POD_TEMPLATE = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}
    """
