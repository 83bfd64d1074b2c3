fn main() -> std::process::ExitCode {
    kubectl_jobinit::main()
}
