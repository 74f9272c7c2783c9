"""What EKS and IAM mean for a Kubernetes cluster."""
