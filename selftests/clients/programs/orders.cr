# SPDX-License-Identifier: GPL-2.0
# A shop's back end: fibers parse JSON orders, keep accounts and write receipts.
require "json"

ORDERS    = (200_000 * ENV["SCALE"].to_f).ceil.to_i
CUSTOMERS = ORDERS // 10 + 1
WORKERS   = 32
HISTORY   =  5

record Item, product : String, count : Int32, cents : Int32 do
  include JSON::Serializable
end

class Order
  include JSON::Serializable
  getter id : Int32, customer : String, items : Array(Item)

  def total
    items.sum { |item| item.count.to_i64 * item.cents }
  end
end

class Account
  getter spent = 0_i64
  getter recent = [] of Order

  def add(order)
    @spent += order.total
    recent.push(order).sort_by!(&.id)
    recent.shift if recent.size > HISTORY
  end
end

def random_request(random, id)
  items = Array.new(random.rand(1..5)) do
    {product: "product-#{random.rand(5000)}", count: random.rand(1..9), cents: random.rand(10_000)}
  end
  {id: id, customer: "customer-#{random.rand(CUSTOMERS)}", items: items}.to_json
end

requests = Channel(String).new(64)
receipts = Channel(String).new(64)
accounts = Hash(String, Account).new { |hash, name| hash[name] = Account.new }

spawn do
  random = Random.new(3)
  ORDERS.times { |id| requests.send random_request(random, id) }
  requests.close
end

WORKERS.times do
  spawn do
    while request = requests.receive?
      order = Order.from_json(request)
      # As if it waited for a database. Only this fiber's stack holds the order.
      Fiber.yield
      accounts[order.customer].add order
      receipts.send({id: order.id, total: order.total, products: order.items.map(&.product).sort}.to_json)
    end
  end
end

billed = ORDERS.times.sum(0_i64) { JSON.parse(receipts.receive)["total"].as_i64 }
puts "billed #{billed} to #{accounts.size} customers"
accounts.to_a.sort_by { |name, account| {-account.spent, name} }.first(3).each do |name, account|
  puts "#{name} #{account.spent}"
end
puts "recent orders: #{accounts.sum { |_, account| account.recent.sum(&.total) }}"
