# How a launcher's settings tell of the sandboxes that it starts. Names are split into lower-case words, joined by `_`.

# The settings for each thing that a sandbox is started with.
settings:
  image: ["*image", "*image_name", "*image_repository", "*image_ref"]
  namespace: ["*namespace"]
  account: ["*service_account", "*service_account_name", "*serviceaccount"]
  labels: ["*pod_labels", "*extra_labels", "*sandbox_labels", "*singleuser_labels"]
  runtime: ["*runtime_class", "*runtime_class_name", "*docker_runtime", "*container_runtime", "*sandbox_runtime"]
  network: ["*network", "*network_name", "*network_mode"]
  privileged: ["*privileged"]

# An image setting with one of these in its name is for sandboxes, whatever the image.
image_words: [notebook, workspace, runner, kernel, terminal, session, browser, desktop, devbox]
# A value like these is a picture, and no container's image.
pictures: ["*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.webp", "*.ico", "*.bmp", "*.avif"]
# A further setting is about what the launcher starts if its name has one of these, or a word of the image's setting.
subject_words: [k8, k8s, kube, kubernetes, docker, container, pod, pods, job, jobs, runtime, spawner, worker, agent, user, target]
# A pod template that a launcher is given is for sandboxes if it has one of these.
template_words: [agent, worker, build, task, job, step]
