"""The resolved model is the one that `docker compose config` gives."""

from pathlib import Path

import pytest

from tests.support import compose_reference

pytestmark = pytest.mark.skipif(not compose_reference.program(), reason="Docker Compose is not installed")

FULL = """
    services:
      db: {image: postgres}
      app:
        image: app:1
        container_name: first
        user: "1000"
        runtime: runc
        entrypoint: [tini, --]
        command: serve --port 80
        healthcheck: {test: [CMD, check, one], interval: 5s}
        environment: {A: one, B: two, C: three}
        env_file: one.env
        labels: [a=1, b=2]
        profiles: [one]
        deploy: {replicas: 1}
        networks: {front: {aliases: [web]}}
        ports: ["80:80", "53:53/udp"]
        volumes: ["./a:/a:ro", "data:/data", "/var/run/docker.sock:/var/run/docker.sock"]
        volumes_from: [db]
        tmpfs: /tmp
        secrets: [one]
        configs: [{source: one, target: /etc/app}]
        privileged: true
        use_api_socket: true
        pid: host
        ipc: host
        cap_add: [NET_ADMIN]
        cap_drop: [MKNOD]
        security_opt: ["seccomp:unconfined"]
        devices: ["/dev/kvm", "/dev/sda:/dev/disk:r"]
        device_cgroup_rules: ["c 1:3 mr"]
    networks: {front: {internal: true}, back: {name: shared}}
    volumes: {data: {}}
    secrets: {one: {file: one.env}, two: {file: two.env}}
    configs: {one: {file: one.env}, two: {content: text}}
"""
SECOND = """
        image: app:2
        container_name: second
        user: root
        runtime: runsc
        entrypoint: sh -c
        command: [work]
        healthcheck: {test: check two}
        environment: [B=changed, C, D=four]
        env_file: [two.env]
        labels: {b: 3, c: ""}
        profiles: [two]
        deploy: {replicas: 0}
        networks: {front: {aliases: [www]}, back: null}
        ports: ["80:80", "8080:80"]
        volumes: ["./b:/a", {type: volume, source: data, target: /more, read_only: true}]
        volumes_from: ["container:other:ro"]
        tmpfs: [/run]
        secrets: [{source: two, target: one}]
        configs: [two]
        privileged: false
        use_api_socket: false
        pid: "service:db"
        ipc: shareable
        cap_add: [SYS_ADMIN, NET_ADMIN]
        cap_drop: [ALL]
        security_opt: ["no-new-privileges:true"]
        devices: ["/dev/sdb:/dev/disk"]
        device_cgroup_rules: ["a 7:* rmw"]
"""
KEYS = [line.split(":")[0].strip() for line in SECOND.strip().splitlines()]
ENV_FILES = {"one.env": "E=1\nF=1\nA=hidden\n", "two.env": "F=2\nG=${E}${A}\n"}
OVERRIDDEN = SECOND
for key in set(KEYS) - {"use_api_socket"}:  # Compose takes a tagged boolean for a string, and refuses this one
    OVERRIDDEN = OVERRIDDEN.replace(f"        {key}: ", f"        {key}: !override ")
RESET = "".join(f"\n        {key}: !reset null" for key in KEYS[1:])


def overridden(body):
    return ENV_FILES | {"compose.yaml": FULL, "compose.override.yaml": f"\n    services:\n      app:{body}"}


def extended(body):
    resources = FULL[FULL.index("    networks: {front: {internal") :]
    own = "\n    services:\n      db: {image: db}\n      app:\n        extends: {file: lib/base.yaml, service: app}"
    files = {f"{folder}{name}": text for folder in ("", "lib/") for name, text in ENV_FILES.items()}
    return files | {"lib/base.yaml": FULL, "compose.yaml": f"{own}{body}\n{resources}"}


def pair(base, override):
    return {
        "compose.yaml": f"services:\n  app:\n    image: app\n    {base}\n",
        "compose.override.yaml": f"services:\n  app:\n    {override}\n",
    }


CASES = {
    "one file": ENV_FILES | {"compose.yaml": FULL},
    "override merges": overridden(SECOND),
    "override tag": overridden(OVERRIDDEN),
    "reset tag": overridden(RESET),
    "extends inherits": extended(""),
    "extends merges": extended(SECOND),
    "extends with override tag": extended(OVERRIDDEN),
    "extends with reset tag": extended(RESET),
    "reset one variable": pair("environment: {A: a, B: b}", "environment: {A: !reset null}"),
    "reset one variable of a list": pair("environment: [A=a, B=b]", "environment: {A: !reset null}"),
    "reset one label of a list": pair("labels: [A=a, B=b]", "labels: {A: !reset null}"),
    "reset one network of a list": pair("networks: [a, b]\nnetworks: {a: {}, b: {}}", "networks: {a: !reset null}"),
    "reset one variable after a merge": pair(
        "environment: {A: a}", "environment: {B: b}\n---\nservices: {app: {environment: {A: !reset null}}}"
    ),
    "reset an inherited variable": {
        "compose.yaml": """
            services:
              a: {image: a, environment: {A: a, B: b}}
              b: {extends: a, environment: {A: !reset null}}
              c: {extends: b, environment: {B: !reset null}}
        """
    },
    "reset an item": pair("cap_add: [A, B]", "cap_add: [!reset A, C]"),
    "empty command": pair("command: run", "command: null"),
    "empty lists": pair("cap_add: [A]\n    command: run", "cap_add: []\n    command: []"),
    "trailing slash": pair("volumes: ['./a:/data/']", "volumes: ['./b:/data']"),
    "reset a service": {
        "compose.yaml": "services: {a: {image: a}, b: {image: b}}",
        "compose.override.yaml": "services: {b: !reset null}",
    },
    "several documents": {"compose.yaml": "services: {a: {image: a}}\n---\nservices: {a: {pid: host}, b: {image: b}}"},
    "choice of standard names": {
        "compose.yml": "services: {a: {image: first}}",
        "docker-compose.override.yml": "services: {a: {pid: host}}",
    },
    "COMPOSE_FILE": {
        ".env": "COMPOSE_FILE=deploy/a.yml:b.yml\nCOMPOSE_PROJECT_NAME=chosen\nTAG=outer\n",
        "deploy/.env": "TAG=inner\nWHO=inner\n",
        "deploy/a.yml": "name: other\nservices: {a: {image: 'a:${TAG}', user: '${WHO}'}}",
        "b.yml": "services: {a: {volumes: ['./here:/x']}}",
    },
    "project name as a variable": {
        "compose.yaml": """
            name: shop
            services: {a: {image: a, container_name: "${COMPOSE_PROJECT_NAME}-a", networks: [n]}}
            networks: {n: {name: "${COMPOSE_PROJECT_NAME}_net"}}
        """
    },
    "folder name as a variable": {
        "compose.yaml": "services: {a: {image: a, container_name: '${COMPOSE_PROJECT_NAME:-x}-a'}}"
    },
    "anchors": {
        "compose.yaml": """
            x-one: &one {image: one, environment: &env {A: a}, cap_add: [A]}
            x-two: &two {image: two, pid: host}
            services:
              a: {<<: [*one, *two], environment: {<<: *env, B: b}}
              b: {image: own, <<: *one}
        """
    },
    "scalars": {
        "compose.yaml": """
            services:
              a:
                image: a
                privileged: "true"
                user: "0"
                scale: 3
                environment: {A: on, B: true, C: 1.10, D: 0x10, E: 010, F: 1e3, G: 22:22, H: =, I: 1_000, J: ""}
              b: {image: b, privileged: yes, environment: ["A=b=c", "B=", " C=d"]}
        """
    },
    "extends in a chain": {
        "compose.yaml": """
            services:
              a: {extends: b, environment: [A=a]}
              b: {extends: {file: x/one.yml, service: c}, volumes: ["./b:/b"]}
        """,
        "x/one.yml": "services: {c: {extends: {file: y/two.yml, service: d}, volumes: ['./c:/c']}}",
        "x/y/two.yml": "services: {d: {image: d, volumes: ['../d:/d'], env_file: d.env}, e: {image: e}}",
        "x/y/d.env": "D=d",
    },
    "extends in an override": {
        "compose.yaml": "services: {a: {image: a, cap_add: [A]}}",
        "compose.override.yaml": "services: {a: {extends: {file: x/b.yml, service: b}}}",
        "x/b.yml": "services: {b: {cap_add: [B], volumes: ['.:/b']}}",
    },
    "include": {
        ".env": "OUTER=outer\nBOTH=outer\n",
        "compose.yaml": """
            include:
              - a/a.yml
              - path: [b/b.yml, b/more/b.yml]
                env_file: [b/one.env, b/two.env]
              - {path: c/c.yml, project_directory: d}
            services: {top: {image: "top${INNER}", networks: [inner]}}
        """,
        "a/.env": "INNER=inner\nBOTH=inner\nMIXED=${BOTH}\n",
        "a/a.yml": """
            name: ignored
            include: [deep/e.yml]
            services:
              a:
                image: a
                environment: ["X=${OUTER} ${INNER} ${BOTH} ${MIXED}", INNER]
                volumes: [".:/a"]
                secrets: [s]
            networks: {inner: {internal: true}}
            secrets: {s: {file: .env}}
        """,
        "a/deep/e.yml": "services: {e: {image: 'e:${INNER}', volumes: ['./e:/e'], env_file: e.env}}",
        "a/deep/e.env": "E=${OUTER}-${INNER}",
        "b/b.yml": "services: {b: {image: 'b:${B}'}}",
        "b/more/b.yml": "services: {b: {volumes: ['./x:/x']}}",
        "b/.env": "B=unused",
        "b/one.env": "B=one",
        "b/two.env": "B=${B}two",
        "c/c.yml": "services: {c: {image: 'c:${D}', volumes: ['./x:/x']}}",
        "d/.env": "D=d",
    },
    "include twice": {
        "compose.yaml": "include: [a.yml, b.yml]",
        "a.yml": "include: [c.yml]\nservices: {a: {image: a}}",
        "b.yml": "include: [c.yml]\nservices: {b: {image: b}}",
        "c.yml": "services: {c: {image: c, ports: ['80:80']}}",
    },
    "override of an included service": {
        "compose.yaml": "include: [x/a.yml]",
        "compose.override.yaml": "services: {a: {ports: !reset [], volumes: ['./b:/b']}}",
        "x/a.yml": "services: {a: {image: a, ports: ['80:80'], volumes: ['./a:/a']}}",
    },
    "interpolation": {
        ".env": "SET=value\nEMPTY=\nlower=small\n",
        "compose.yaml": r"""
            services:
              a:
                image: "a${EMPTY:+:x}${UNSET:-}"
                environment:
                  - A=$SET ${SET}x $SET.x $lower $$SET $$$SET $${SET} $ $1 5$
                  - B=${SET:-d} ${EMPTY:-d} ${UNSET:-d} ${SET-d} ${EMPTY-d} ${UNSET-d}
                  - C=${SET:+r} ${EMPTY:+r} ${UNSET:+r} ${SET+r} ${EMPTY+r} ${UNSET+r}
                  - D=${SET:?e} ${SET?e} ${EMPTY?e}
                  - E=${UNSET:-${EMPTY:-${SET}}}/${UNSET:-$SET}/${SET:+${UNSET:-x}y}
                  - F=${UNSET:-{"a":{"b":1}}} ${SET:-{"a":1}}
                  - G=${UNSET:-a:-b} ${UNSET:-a-b?c+d} ${UNSET:-$$x} }
                  - H=${UNSET:-a{b}
                  - I=${HOME}/x
                  - ${SET}=name
                  - SET
                  - UNSET
                labels: {$SET: key}
        """,
    },
    "env files": {
        ".env": "OUTER=outer\nBOTH=project\n",
        "compose.yaml": """
            services:
              a:
                image: a
                environment: {OWN: own, MASKED: null}
                env_file: [a.env, {path: none.env, required: false}, {path: raw.env, format: raw}]
                label_file: labels
                labels: {b: own}
        """,
        "labels": "b=file\na=${b}\n",
        "raw.env": '# comment\nRAW="$OUTER" # kept\n',
        "a.env": r"""
            # comment
            export EXPORTED=yes
              INDENTED = spaced out
            COLON: value
            INLINE=value # comment
            HASH=a#b
            ONLY_COMMENT= # comment
            SINGLE='$OUTER \n it\'s' # comment
            DOUBLE="$OUTER \n \t \" \\ \$OUTER \x # kept"
            BARE=a\nb "c" \$OUTER $$OUTER
            LINES="one
            two"
            SINGLE_LINES='one
            two'
            BOTH=file
            USES=${BOTH} ${INLINE} ${OWN} ${LATER:-none}
            LATER=later
            OUTER
            MASKED=file
            dotted.name-x[0]=ok
            exported=1
            URL=postgres://u:p@h/db?a=b
            ACCENT=é
            EMPTY=
            QUOTES=""
        """,
    },
    "commands": {
        "compose.yaml": r"""
            services:
              a:
                image: a
                command: sh -c 'echo "a b"' "c \"d\"" e\ f g""h --x="y z"
              b:
                image: b
                command: >
                  run
                  --flag
                healthcheck: {test: [NONE]}
        """
    },
    "ports": {
        "compose.yaml": """
            services:
              a:
                image: a
                ports:
                  - 3000
                  - 22:22
                  - "4000-4002"
                  - "5000-5001:6000-6001"
                  - "7000-7005:70"
                  - "127.0.0.1:8001:8001"
                  - "127.0.0.1::8002"
                  - "[::1]:8003:8003"
                  - "6060:6060/udp"
                  - "${UNSET:-81}:80/tcp"
                  - {target: 90, published: 9090, host_ip: 10.0.0.1, protocol: udp, mode: host}
                  - {target: "91", published: "9100-9110"}
                  - {target: 92}
        """
    },
    "mounts": {
        "compose.yaml": """
            services:
              a:
                image: a
                volumes:
                  - /anonymous
                  - data:/data:ro,nocopy
                  - named:/named
                  - outer:/outer:rw
                  - .:/here:z
                  - ../up:/up:ro,Z
                  - .hidden:/hidden
                  - ~/.aws:/aws
                  - ${HOME}/.ssh:/ssh
                  - ${PWD}/sub:/pwd
                  - /:/host
                  - /var//run/../run/x/:/x
                  - ${UNSET:-./default}:/default
                  - {type: bind, source: plain, target: /plain, read_only: "true"}
                  - {type: volume, source: data, target: /part, volume: {subpath: in}}
                  - {type: volume, target: /unnamed}
                  - {type: tmpfs, target: /scratch}
            volumes: {data: null, named: {name: chosen}, outer: {external: true}}
        """
    },
    "networks": {
        "compose.yaml": """
            name: My-shop_1
            services:
              a: {image: a}
              b: {image: b, networks: [default, outer, old, flat]}
              c: {image: c, network_mode: "service:a"}
              d: {image: d, network_mode: none}
              f: {image: f, networks: []}
            networks:
              default: {internal: "${UNSET:-true}"}
              outer: {external: true}
              old: {external: {name: legacy}}
              flat: {driver: macvlan}
        """
    },
}

REFUSED = {
    "unknown key": "services: {a: {image: a, priviledged: true}}",
    "unknown top key": "services: {a: {image: a}}\nnetwork: {}",
    "wrong type": "services: {a: {image: a, volumes: ./a:/a}}",
    "not a boolean": "services: {a: {image: a, privileged: perhaps}}",
    "no image": "services: {a: {pid: host}}",
    "undefined network": "services: {a: {image: a, networks: [n]}}",
    "undefined volume": "services: {a: {image: a, volumes: ['data:/v']}}",
    "undefined secret": "services: {a: {image: a, secrets: [s]}}",
    "undefined service": "services: {a: {image: a, depends_on: [b]}}",
    "mode and networks": "services: {a: {image: a, network_mode: host, networks: [default]}}",
    "bad port": "services: {a: {image: a, ports: ['80:http']}}",
    "bad mount": "services: {a: {image: a, volumes: [':/a']}}",
    "bad interpolation": "services: {a: {image: '${A B}'}}",
    "open interpolation": "services: {a: {image: '${A'}}",
    "duplicate key": "services: {a: {image: a, image: b}}",
    "extends cycle": "services: {a: {extends: b}, b: {extends: a}}",
    "include cycle": "include: [compose.yaml]",
    "missing include": "include: [none.yaml]",
    "empty": "",
}


@pytest.mark.parametrize("name", CASES)
def test_same_model(name, load):
    result = load(CASES[name])
    root = Path.cwd()
    done = compose_reference.run_config(root)
    assert done.returncode == 0, done.stderr
    assert result.said("error") == []
    (project,) = result.projects
    assert compose_reference.ours(project, root) == compose_reference.theirs(done.stdout)


@pytest.mark.parametrize("name", REFUSED)
def test_both_refuse(name, load):
    result = load(REFUSED[name])
    assert compose_reference.run_config(Path.cwd()).returncode != 0
    assert result.said("error")
