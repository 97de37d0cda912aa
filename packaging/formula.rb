class Dobara < Formula
  desc "Run a command or an HTTP request again until it works"
  homepage "$home"
  version "$version"
  license "$license"
$sources
  def install
    bin.install "dobara"
    man1.install Dir["man/*.1"]
    bash_completion.install "completions/dobara.bash" => "dobara"
    zsh_completion.install "completions/_dobara"
    fish_completion.install "completions/dobara.fish"
    doc.install "THIRD-PARTY-LICENSES", Dir["docs/*"]
  end

  test do
    system bin/"dobara", "--delay", "10ms", "-c", 'test "$$DOBARA_ATTEMPT" = 2'
  end
end
