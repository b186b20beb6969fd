# frozen_string_literal: true

require "openssl"

# A certificate for a LoopbackServer, which is also its own authority.
class SelfSignedCertificate
  def initialize(names = "IP:127.0.0.1,DNS:localhost")
    @key = OpenSSL::PKey::EC.generate("prime256v1")
    @certificate = OpenSSL::X509::Certificate.new
    @certificate.version = 2
    @certificate.subject = @certificate.issuer = OpenSSL::X509::Name.parse("/CN=spec")
    @certificate.public_key = @key
    @certificate.not_before = Time.now - 60
    @certificate.not_after = Time.now + 3600
    @certificate.add_extension(OpenSSL::X509::ExtensionFactory.new.create_extension("subjectAltName", names))
    @certificate.sign(@key, "SHA256")
  end

  def server_context = OpenSSL::SSL::SSLContext.new.tap { |context| context.add_certificate(@certificate, @key) }

  def write(directory) = File.join(directory, "ca.pem").tap { |path| File.write(path, @certificate.to_pem) }
end
