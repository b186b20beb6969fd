# frozen_string_literal: true

require "resolv"
require "socket"
require_relative "limited_socket"

module Profiler
  module Exporters
    class HTTP
      # Looks a host name up in the hosts file, and then asks the name servers. We use only Resolv's message
      # format. Its client reads files and clocks that the program may have stubbed, and takes locks, which a trap
      # handler cannot do.
      class Resolver
        HOSTS = "/etc/hosts"
        CONFIGURATION = "/etc/resolv.conf"
        PORT = 53
        # Each server is asked once with each of these timeouts, until one answers.
        TIMEOUTS_SECONDS = [1, 2].freeze
        RECORDS = [Resolv::DNS::Resource::IN::A, Resolv::DNS::Resource::IN::AAAA].freeze
        CONCLUSIVE = [Resolv::DNS::RCode::NoError, Resolv::DNS::RCode::NXDomain].freeze

        def initialize(deadline)
          @deadline = deadline
        end

        def addresses(host)
          return [host] if Resolv::AddressRegex.match?(host)

          name = host.downcase
          listed = lines_of(HOSTS).filter_map { |ip, *names| ip if names.any? { _1.casecmp?(name) } }
          listed.grep(Resolv::AddressRegex).then { |ips| ips.empty? ? search(name, lines_of(CONFIGURATION)) : ips }
        end

        private

        def lines_of(path)
          Real::File.binread(path).each_line.map { |line| line.sub(/[#;].*/, "").split }
        rescue Errno::ENOENT, Errno::EACCES
          []
        end

        def search(name, settings)
          servers = settings.filter_map { |key, ip| ip if key == "nameserver" }.grep(Resolv::AddressRegex)
          servers = ["127.0.0.1"] if servers.empty?
          candidates(name, settings).each do |candidate|
            found = RECORDS.flat_map { |record| ask(servers, candidate, record) }
            return found if found.any?
          end
          []
        end

        # A name with at least `ndots` dots is tried unchanged first. Any other name is tried with the
        # search domains first.
        def candidates(name, settings)
          return [name] if name.end_with?(".")

          domains = settings.reverse.find { |key, _| %w[search domain].include?(key.to_s) }.to_a.drop(1) - ["."]
          dots = settings.select { |words| words.first == "options" }.join(" ")[/\bndots:(\d+)/, 1] || 1
          searched = domains.map { |domain| "#{name}.#{domain.delete_suffix(".")}." }
          name.count(".") >= dots.to_i ? ["#{name}.", *searched] : [*searched, "#{name}."]
        end

        def ask(servers, name, record)
          query = Resolv::DNS::Message.new(Real::Random.new.rand(1 << 16))
          query.rd = 1
          query.add_question(name, record)
          TIMEOUTS_SECONDS.product(servers).each do |seconds, server|
            reply = reply_of(server, query, Deadline.new([seconds, @deadline.remaining].min.to_f))
            next unless reply && CONCLUSIVE.include?(reply.rcode)

            return reply.answer.filter_map { |_name, _ttl, data| data.address.to_s if data.is_a?(record) }
          end
          []
        end

        def reply_of(server, query, deadline)
          bytes = query.encode
          reply = talk(server, :DGRAM, deadline) do |socket|
            socket.write(bytes)
            socket.read_datagram
          end
          if reply.getbyte(2).to_i.anybits?(0x02) # The answer did not fit in a datagram.
            reply = talk(server, :STREAM, deadline) do |socket|
              socket.write([bytes.bytesize, bytes].pack("na*"))
              socket.read(socket.read(2).unpack1("n").to_i)
            end
          end
          Resolv::DNS::Message.decode(reply).then { _1 if _1.id == query.id && _1.question == query.question }
        rescue SystemCallError, IOError, Resolv::DNS::DecodeError
          nil
        end

        def talk(server, type, deadline)
          address = ADDRESSES.tcp(server, PORT)
          socket = SOCKETS.new(address.afamily, type)
          yield LimitedSocket.new(socket, deadline).tap { _1.connect(address) }
        ensure
          socket&.close
        end
      end
    end
  end
end
